"""A document's checks as JUnit XML, which CI systems show as test results."""

from xml.etree import ElementTree

from .document import Document
from .text import printable

# Too little evidence is an error and not a skip, because CI systems count a skip as a pass.
_TAGS = {"passed": "system-out", "failed": "failure", "too little evidence": "error"}


def junit(document: Document) -> str:
    outcomes = [check.outcome for check in document.checks]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=printable(document.title),
        tests=str(len(outcomes) or 1),
        failures=str(outcomes.count("failed")),
        errors=str(outcomes.count("too little evidence")),
        skipped=str(int(not outcomes)),
    )
    for check in document.checks:
        case = ElementTree.SubElement(suite, "testcase", classname="humor-audit", name=printable(check.name))
        detail = ElementTree.SubElement(case, _TAGS[check.outcome])
        detail.text = printable(check.reason)
        if check.outcome != "passed":
            detail.attrib.update(type=check.outcome, message=detail.text)
    if not outcomes:
        case = ElementTree.SubElement(suite, "testcase", classname="humor-audit", name="Gate")
        ElementTree.SubElement(case, "skipped", message="No limit was set, so nothing was checked.")
    ElementTree.SubElement(suite, "system-out").text = printable(document.verdict)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"
