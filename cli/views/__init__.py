"""Views of results. They format and compute nothing."""
