"""Runtimes behind HTTP. `ollama` and `openai` are their homes, and `remote` drives either."""
