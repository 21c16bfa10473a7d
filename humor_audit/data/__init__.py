"""Tables in, column roles, word lists and the bundled sample."""
