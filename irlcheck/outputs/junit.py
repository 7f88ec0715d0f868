"""JUnit XML: a suite for each model and a case for each check. A case fails exactly when it fails the gate."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from irlcheck.outputs.annotations import annotations, annotations_of
from irlcheck.outputs.claims import TITLE, claim_lines
from irlcheck.outputs.common import visible
from irlcheck.report import Report, Result, Status

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(reports: Sequence[Report]) -> str:
    root = Element("testsuites", name="irlcheck")
    for report in reports:
        suite = SubElement(root, "testsuite", name=visible(report.name), time="0")
        for result in [None] if report.errors else report.results:
            _case(suite, report, result)
        if report.claims:
            SubElement(suite, "system-out").text = "\n".join(map(visible, [TITLE, *claim_lines(report)]))
        suite.attrib |= {name: _count(suite, tag) for name, tag in _COUNTED.items()}
    root.attrib |= {name: _count(root, tag) for name, tag in _COUNTED.items() if name != "skipped"}
    indent(root)
    text = tostring(root, encoding="unicode").encode("ascii", "xmlcharrefreplace").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _count(element: Element, tag: str) -> str:
    return str(len(list(element.iter(tag))))


def _case(suite: Element, report: Report, result: Result | None) -> None:
    notes = list(annotations(report) if result is None else annotations_of(result, report))
    name = result.id if result else "input"
    case = SubElement(suite, "testcase", classname=visible(report.path or report.name), name=name, time="0")
    message = visible(result.summary) if result else notes[0].message
    text = "\n\n".join(f"{visible(note.file)}:{note.line}: {note.message}" for note in notes) or message
    if result is None or report.blocks(result):
        tag = "failure" if result and result.status != Status.SKIP else "error"
        SubElement(case, tag, message=message, type=result.status.value if result else "error").text = text
    elif result.status == Status.SKIP:
        SubElement(case, "skipped", message=message)
    else:
        SubElement(case, "system-out").text = f"{result.status.value}: {text}"
