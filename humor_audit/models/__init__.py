"""One classifier interface, its loading and its training loop."""
