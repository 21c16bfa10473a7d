"""The saliency methods by name, apart from their code so that listing them imports nothing."""

TITLES = {
    "gradient-x-input": "Gradient x input",
    "smoothgrad": "SmoothGrad",
    "integrated-gradients": "Integrated Gradients",
    "leave-one-out": "Leave-one-out",
    "lime": "LIME",
    "input-reduction": "Input reduction",
}
DEFAULT_METHODS = ("integrated-gradients", "leave-one-out", "lime")
