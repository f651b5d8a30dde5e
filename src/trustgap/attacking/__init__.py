"""Searches for attacks that get past a model and its guard. Each round is a suite in the search's run."""
