"""Counterfactual texts and the bias metrics measured on them."""
