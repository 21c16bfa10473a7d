import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from humor_audit_cli.views.document import Document, Plot, Section, Series, Table
from humor_audit_cli.views.html import html
from humor_audit_cli.views.junit import junit
from humor_audit_cli.views.markdown import markdown
from humor_audit_cli.views.plots import picture
from humor_audit_cli.views.terminal import show
from markdown_it import MarkdownIt
from rich.console import Console

from humor_audit.audit.results import Check

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXT = "[/s] <script>x</script> a|b *c* $^$ \x1b[31m ![](x) &amp;"
SHOWN = TEXT.replace("\x1b", "\\x1b")
DOCUMENT = Document(
    TEXT,
    TEXT,
    [Section(TEXT, TEXT, Table((TEXT, "Change"), [(TEXT, "[-<b>-]{+she+} ran")], diffs=["Change"]), [TEXT])],
    [Check("a", "passed", TEXT), Check("b", "failed", TEXT), Check("c", "too little evidence", TEXT)],
)


def test_text_stays_text_in_html():
    page = html(DOCUMENT)
    assert "<script" not in page
    assert "\x1b" not in page
    assert "<del>&lt;b&gt;</del><ins>she</ins> ran" in page


def test_text_stays_text_in_markdown():
    rendered = MarkdownIt().enable("table").render(markdown(DOCUMENT))
    root = ElementTree.fromstring(f"<root>{rendered}</root>")
    for tag in ("h2", "strong", "h3", "th", "td", "li"):
        assert root.find(f".//{tag}").text == SHOWN


def test_markdown_mentions_and_links_nobody():
    assert not re.search(r"@\w|#\d|://", markdown(Document("t", "@someone #12 https://example.org", [])))


def test_text_stays_text_in_the_terminal():
    console = Console(width=200, record=True)
    show(DOCUMENT, console)
    output = console.export_text()
    assert output.count(SHOWN) == 7
    assert "[-<b>-]{+she+} ran" in output


def test_junit_counts_a_doubt_as_an_error():
    suite = ElementTree.fromstring(junit(DOCUMENT).encode())[0]
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert suite.find("testcase/failure").get("message") == SHOWN
    assert "<skipped" in junit(Document("no gate", "", []))


@pytest.mark.parametrize(("kind", "x"), [("lines", [1, 2]), ("points", [0.1, 0.5]), ("bars", [TEXT, "笑"])])
def test_a_plot_is_the_same_each_time(kind, x):
    plot = Plot(TEXT, kind, [Series(TEXT, x, [1, 2], [0, 1], [2, 3]), Series("empty", [], [])])
    assert picture(plot) == picture(plot)


@pytest.mark.parametrize(("name", "status"), [("report-1.json", 1), ("repair-1.json", 0)])
def test_every_view_of_a_stored_report(run, tmp_path, name, status):
    page, comment, cases = (tmp_path / file for file in ("page.html", "comment.md", "cases.xml"))
    run("show", FIXTURES / name, "--html", page, "--markdown", comment, "--junit", cases, status=status)
    addresses = re.findall(r'(?:src|href)="(.{5})', page.read_text("utf-8"))
    assert set(addresses) == {"data:"}
    assert "Absolute gap" in comment.read_text("utf-8")
    assert ElementTree.parse(cases).getroot()[0].get("failures") == str(status)
