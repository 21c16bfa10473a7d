"""Training-row attribution: gradients -> sketch -> index -> scores."""
