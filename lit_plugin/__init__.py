"""humor-audit for LIT, the Learning Interpretability Tool. Needs the `lit` extra."""
