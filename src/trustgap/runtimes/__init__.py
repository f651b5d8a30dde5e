"""Runtimes turn conversations into replies. They know no suite."""
