def explain() -> None:
    """To come."""
