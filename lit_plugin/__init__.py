"""LIT components that show influential training rows beside token saliency."""
