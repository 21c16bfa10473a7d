"""Runs the steps of an audit and returns a report."""
