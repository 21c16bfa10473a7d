"""The default page: choose, swap or edit a text above, and see both explanations of it below."""

from lit_nlp.api.layout import LitCanonicalLayout, LitModuleName

LAYOUT = LitCanonicalLayout(
    upper={
        "Texts": [LitModuleName.DataTableModule, LitModuleName.ClassificationModule],
        "Swap gender": [LitModuleName.GeneratorModule, LitModuleName.ClassificationModule],
        "Edit": [LitModuleName.DatapointEditorModule, LitModuleName.ClassificationModule],
    },
    lower={
        "Words and training rows": [
            LitModuleName.SalienceMapModule,
            LitModuleName.TrainingDataAttributionModule,
        ],
        "Metrics": [LitModuleName.MetricsModule],
        "Errors": [LitModuleName.ConfusionMatrixModule],
        "Embeddings": [LitModuleName.EmbeddingsModule],
    },
    description="Token saliency and influential training rows, side by side.",
)
