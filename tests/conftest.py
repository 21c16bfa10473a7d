import os
from importlib.util import find_spec

import pytest
from click.testing import CliRunner
from humor_audit_cli.main import main

from humor_audit.audit.demo import sample
from humor_audit.models.loading import load_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import train

TINY = "google/bert_uncased_L-2_H-128_A-2"

if find_spec("lit_nlp") is None and not os.environ.get("CI"):
    collect_ignore_glob = ["test_lit*.py"]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests never touch the user's index cache."""
    os.environ["HUMOR_AUDIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def train_file():
    return str(sample("train").table.path)


@pytest.fixture(scope="session")
def test_file():
    return str(sample("test").table.path)


@pytest.fixture(scope="session")
def model_dir(tmp_path_factory, train_file):
    """The tiny BERT, fine-tuned on the sample and so biased."""
    folder = tmp_path_factory.mktemp("models") / "biased"
    train(train_file, Recipe(TINY), out=folder)
    return str(folder)


@pytest.fixture(scope="session")
def classifier(model_dir):
    return load_classifier(model_dir)


@pytest.fixture(scope="session")
def run():
    """Run the command line in this process, and check its exit status. None allows any verdict."""

    def invoke(*arguments, status=0, **options):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], **options)
        assert result.exit_code in ((0, 1, 3) if status is None else (status,)), result.output
        return result

    return invoke
