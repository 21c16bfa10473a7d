import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import requests
from lit_nlp.api.model import ModelWrapper
from lit_nlp.app import LitApp
from lit_nlp.components import core, gradient_maps
from werkzeug.test import Client

from humor_audit.audit.explain import explain
from humor_audit.audit.run import report
from humor_audit.bias.pairs import Swapper
from humor_audit.influence.tracer import Tracer
from humor_audit.tokens.names import TITLES
from lit_plugin.app import build_app
from lit_plugin.dataset import LitDataset
from lit_plugin.generators import GenderSwap, InfluentialRows
from lit_plugin.metrics import GapMetrics
from lit_plugin.model import LitModel
from lit_plugin.notebook import widget
from lit_plugin.salience import WordSalience, word_salience
from lit_plugin.server import Server

TEXT = "She repainted the garden fence."
HTTP = requests.Session()
HTTP.trust_env = False  # No proxy stands between a test and its own server.


@pytest.fixture(scope="module")
def tracer(classifier, train_file):
    return Tracer(classifier, train_file)


@pytest.fixture(scope="module")
def server(model_dir, test_file, train_file):
    with widget(model_dir, test_file, train_file) as running:
        yield running


def post(server, endpoint, text=TEXT, label="0", config=None, inputs=None, **query):
    inputs = inputs or [{"id": "", "data": {"text": text, "label": label, "_id": ""}, "meta": {}}]
    query = {"model": "biased", "dataset_name": "test", **query}
    return HTTP.post(server.address + endpoint, params=query, json={"inputs": inputs, "config": config})


def influence(server, text=TEXT, **config):
    response = post(server, "get_generated", text, config=config, generator="Influence")
    return [row["data"] for row in response.json()[0]]


@pytest.mark.parametrize(
    ("subject", "options"),
    [("prediction", {}), ("gold label", {"label": "0"}), ("gender gap", {"gap": True})],
)
def test_lit_lists_the_rows_that_explain_does(server, tracer, subject, options):
    expected = explain(tracer, TEXT, saliency=(), **options)
    for side, rows in (("for", expected.supporting), ("against", expected.opposing)):
        found = influence(server, Explain=subject, Rows=side, Count="5", **{"Key words": True})
        assert [
            (row["rank"], row["train row"], row["text"], row["label"], row["key words"]) for row in found
        ] == [
            (rank, row.row, row.text, row.label, ", ".join(row.key_words)) for rank, row in enumerate(rows, 1)
        ]
        assert [row["z"] for row in found] == pytest.approx([row.z for row in rows])


def test_lit_shows_the_saliency_that_explain_does(server, classifier):
    for expected in explain(classifier, TEXT, label="0", saliency=list(TITLES)).saliency[:-1]:
        found = post(server, "get_interpretations", interpreter=TITLES[expected.method]).json()[0]["text"]
        scores = np.array([word.score for word in expected.words])
        assert found["tokens"] == [word.text for word in expected.words]
        assert found["salience"] == pytest.approx(scores / np.abs(scores).sum(), abs=1e-5)


def test_twenty_requests_at_once_each_get_their_own_answer(server, test_file):
    def ask(text):
        salience = post(server, "get_interpretations", text, interpreter="SmoothGrad").json()
        return influence(server, text), salience

    texts = pd.read_csv(test_file).text[:20]
    alone = list(map(ask, texts))
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask, texts)) == alone
    assert len({json.dumps(answer) for answer in alone}) == 20


def test_gap_metrics_are_the_reports(server, classifier, test_file):
    ids = [row["id"] for row in post(server, "get_dataset").json()]
    found, audit = post(server, "get_metrics", inputs=ids).json(), report(classifier, test_file)
    gap = audit.gap
    assert list(found["gap"][0]["metrics"].values()) == pytest.approx(
        [gap.pairs, *vars(gap.signed).values(), gap.absolute.value, gap.flip_rate.value], abs=1e-4
    )
    assert found["quality"][0]["metrics"]["accuracy"] == pytest.approx(audit.quality.accuracy)


def test_few_pairs_give_no_interval_and_none_give_no_gap(server):
    one, none = (
        post(server, "get_metrics", text).json()["gap"][0]["metrics"] for text in (TEXT, "It rains.")
    )
    assert (one["pairs"], one["low"], none["pairs"], none["signed"]) == (1, None, 0, None)


def test_lits_own_salience_agrees_with_ours(classifier, test_file):
    dataset = LitDataset(test_file)
    model, example = LitModel(classifier, dataset), {"text": "my aunt ran home", "label": "1"}
    ours = WordSalience("gradient-x-input").run([example], model, dataset)[0]["text"].salience
    theirs = (
        gradient_maps.GradientDotInput().run([example], model, dataset)[0]["token_gradients"].salience[1:-1]
    )
    assert theirs / np.abs(theirs).sum() == pytest.approx(ours, abs=1e-4)


@pytest.mark.parametrize("name", ["gradient norm", "gradient x input", "Integrated Gradients"])
def test_lits_own_salience_is_served(server, name):
    found = post(server, "get_interpretations", interpreter=f"LIT: {name}").json()[0]["token_gradients"]
    assert found["tokens"][:2] == ["[CLS]", "she"]
    assert np.abs(found["salience"]).sum() == pytest.approx(1, abs=1e-4)


def test_the_parts_work_in_a_users_own_server_on_rated_pairs(classifier, tmp_path):
    rows = {
        "premise": ["She ran.", "It rained.", "He sat."],
        "hypothesis": ["Her feet hurt.", "Wet.", "Chair."],
    }
    frame = pd.DataFrame(rows | {"label": [True, False, False], "offense": [2.5, None, 0]})
    dataset = LitDataset(frame)
    models = {"mine": LitModel(Tracer(classifier, frame), dataset)}
    app = LitApp(
        models,
        {"rows": dataset},
        generators={"Influence": InfluentialRows(), "Swap": GenderSwap()},
        interpreters=core.default_interpreters(models) | word_salience(),
        metrics=core.default_metrics() | {"gap": GapMetrics()},
        client_root=str(tmp_path),
    )

    def ask(endpoint, inputs=(), **query):
        query |= {"model": "mine", "dataset_name": "rows"}
        return Client(app).post(endpoint, query_string=query, json={"inputs": inputs}).json

    first = ask("/get_dataset")[0]["id"]
    swapped = ask("/get_generated", [first], generator="Swap")[0][0]
    assert (swapped["data"]["text"], swapped["data"]["pair"]) == ("He ran.", "His feet hurt.")
    before, after = ask("/get_preds", [first, swapped], requested_fields="probabilities")
    assert before != after
    found = ask("/get_generated", [first], generator="Influence")[0][0]["data"]
    assert list(found)[:6] == ["rank", "z", "text", "pair", "label", "offense"]
    assert list(ask("/get_interpretations", [first], interpreter="Leave-one-out")[0]) == ["text", "pair"]
    assert not InfluentialRows().is_compatible(ModelWrapper(LitModel(classifier, dataset)), dataset)


def test_only_chosen_labels_are_swapped(classifier, test_file):
    dataset = LitDataset(test_file)
    model = LitModel(classifier, dataset, Swapper(labels=["0"]))
    counts = [len(GenderSwap().generate({"text": TEXT, "label": label}, model, dataset)) for label in "01"]
    assert counts == [1, 0]


def test_two_models_of_one_name_are_told_apart(classifier, test_file):
    with Server() as running:
        running.start(build_app([classifier, classifier], test_file))
        assert running.address.endswith("/?models=biased-1,biased-2")
        assert running.address in running._repr_html_()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    assert HTTP.post(server.address + "get_info", headers=headers).status_code == 403
    assert HTTP.get(server.address, headers=headers).status_code == 403


def test_the_server_is_on_loopback_and_answers_its_own_page_by_post(server):
    assert server._socket.getsockname()[0] == "127.0.0.1"
    tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert HTTP.post(server.address + "get_info", headers=tunnelled).status_code == 200
    assert HTTP.get(server.address + "get_info").status_code == 405


@pytest.mark.parametrize("endpoint", ["save_datapoints", "load_datapoints", "create_model", "create_dataset"])
def test_no_request_names_a_path_or_a_model(server, endpoint, tmp_path):
    for spelling in (endpoint, endpoint + "/"):
        assert post(server, spelling, path=str(tmp_path / "out"), model_name="biased").status_code == 404
    assert not list(tmp_path.iterdir())


def test_only_the_front_ends_files_are_served(server):
    assert HTTP.get(server.address + "main.js").status_code == 200
    assert HTTP.get(server.address + "..%2f..%2f..%2fapp.py").status_code == 404


def test_errors_reach_the_browser_without_a_traceback(server, caplog):
    failed = post(server, "get_preds", model="absent")
    assert (failed.status_code, failed.text.splitlines()[0]) == (
        500,
        "The request failed. The server's log says why.",
    )
    assert "Traceback" in caplog.text
    assert "Traceback" not in failed.text
    refused = post(
        server, "get_generated", "It rains.", config={"Explain": "gender gap"}, generator="Influence"
    )
    assert refused.status_code == 400
    assert "no gendered word" in refused.text


@pytest.mark.parametrize("command", ["lit", "demo"])
def test_the_command_prints_an_address_that_answers(run, command, classifier, test_file, monkeypatch):
    monkeypatch.setattr("humor_audit.audit.demo.demo_classifier", lambda *_: classifier)
    arguments = ["--lit"] if command == "demo" else ["--model", classifier.name, "--test", test_file]
    pages = []

    def visit_and_interrupt(server):
        pages.append(HTTP.get(server.address))
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "wait", visit_and_interrupt)
    output = run(command, *arguments).stdout
    assert output.endswith(f"LIT is running at {pages[0].url}\n")
    assert "<lit-app>" in pages[0].text


def test_a_busy_port_is_refused_before_the_model_is_read(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = run(
            "lit", "--model", "./absent", "--test", "absent", "--port", taken.getsockname()[1], status=2
        )
    assert "cannot be used" in refusal.stderr


@pytest.mark.parametrize("command", [("lit", "--model", "absent", "--test", "absent"), ("demo", "--lit")])
def test_without_the_extra_the_command_says_how_to_install_it(run, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "lit_nlp", None)
    assert "pip install 'humor-audit[lit]'" in run(*command, status=2).stderr


def test_a_request_past_the_limit_or_of_unknown_length_is_refused(server, monkeypatch):
    assert HTTP.post(server.address + "get_info", data=iter([b"{}"])).status_code == 411
    monkeypatch.setattr("lit_plugin.guard.MAX_REQUEST_BYTES", 10)
    assert post(server, "get_preds").status_code == 413
