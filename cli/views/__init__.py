"""Views of results. They only format: every figure comes from the library."""
