"""Token attribution: which of a text's words move a model's answer."""
