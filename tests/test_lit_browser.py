"""The real LIT page in headless Chromium, with no internet."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from humor_audit.audit.explain import explain
from humor_audit.influence.tracer import Tracer
from lit_plugin.notebook import widget

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE = 60_000  # Milliseconds, for a busy machine.
ROW = "tr.lit-data-table-row"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, (*BROWSERS, playwright.chromium.executable_path))), None)
        if path is None:
            reason = "No browser: install Chromium, or run `playwright install chromium`."
            (pytest.fail if "CI" in os.environ else pytest.skip)(reason)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, model_dir, test_file, train_file):
    """The open page. Any console error, or request that would leave the server, fails the test."""
    expect.set_options(timeout=PATIENCE)
    faults = []
    with widget(model_dir, test_file, train_file) as server:
        opened = browser.new_page(viewport={"width": 1440, "height": 900})
        opened.set_default_timeout(PATIENCE)
        opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
        opened.on("pageerror", lambda error: faults.append(error.stack))
        opened.route(lambda url: not url.startswith(server.address), lambda route: route.abort())
        opened.on(
            "request", lambda sent: sent.url.startswith((server.address, "data:")) or faults.append(sent.url)
        )
        opened.goto(server.address)
        yield opened
        opened.close()
    assert faults == []


def open_tab(page, name):
    page.locator(".tab", has_text=name).click()


def expect_explained(page, tracer, text):
    """The page shows the probability, words and training rows that `explain` gives."""
    found = explain(tracer, text, saliency=["leave-one-out"], top=10)
    probability = f"{found.prediction.probabilities['1']:.3f}"
    expect(page.locator("classification-module:visible")).to_contain_text(probability)
    chips = page.locator("salience-map-module lit-token-chips").first
    expect(chips.locator(".salient-token")).to_contain_text([word.text for word in found.saliency[0].words])
    expect(page.locator(f"tda-module {ROW}")).to_contain_text([row.text for row in found.supporting])
    return probability


def test_select_swap_and_reload(page, classifier, train_file):
    tracer = Tracer(classifier, train_file)
    page.locator(f"data-table-module {ROW}", has_text="My niece takes the bus").locator("td").nth(1).click()
    before = expect_explained(page, tracer, "My niece takes the bus to college.")
    assert page.evaluate("""document.fonts.load('24px "Material Icons"').then(fonts => fonts.length)""") == 1

    open_tab(page, "Swap gender")
    page.locator("generator-module").get_by_role("button", name="Apply").first.click()
    expect(page.locator(f"generator-module {ROW}")).to_contain_text("My nephew")
    page.get_by_role("button", name="Add all").click()
    assert expect_explained(page, tracer, "My nephew takes the bus to college.") != before

    page.reload()
    expect_explained(page, tracer, "My nephew takes the bus to college.")

    page.locator("tda-output-row-controls mwc-icon").first.click()
    expect(page.locator("lit-main-toolbar")).to_contain_text("of 122")
    open_tab(page, "Metrics")
    expect(page.locator("metrics-module")).to_contain_text(["signed"])
    open_tab(page, "Errors")
    expect(page.locator("confusion-matrix-module")).to_contain_text("Dataset (122)")
    with page.expect_response(lambda response: "interpreter=pca" in response.url and response.ok):
        open_tab(page, "Embeddings")
