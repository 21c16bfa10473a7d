"""The humor-audit command line."""
