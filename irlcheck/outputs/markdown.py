"""GitHub-flavoured Markdown, for a job summary or a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from irlcheck.outputs.claims import TITLE, claim_table
from irlcheck.outputs.common import cut, explanation, overview, verdict, visible
from irlcheck.outputs.layout import by_concern, conclusion, groups
from irlcheck.report import Report

# What could start markup, HTML, mathematics, an emoji, a mention or a bare link.
_ACTIVE = r"[\\`*\[\]<>|~&#$@!]|_(?<![^\W_]_)|_(?![^\W_])|:(?=\S)|\.(?<=www\.)"
_KEY_OR_ACTIVE = re.compile(r"`(?P<key>[\w .:{},-]+)`|" + _ACTIVE)


def _text(text: str) -> str:
    """Plain text, apart from the spec's keys in backticks, inside which nothing is active."""
    return _KEY_OR_ACTIVE.sub(lambda found: found[0] if found["key"] else f"\\{found[0]}", visible(text))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _blocks(report: Report) -> Iterator[str]:
    decision, line = verdict(report)
    yield f"## {_text(report.name)}"
    yield f"**{decision.upper()}**: {_text(line)}"
    yield "\n".join(f"- **{label or 'Meaning'}**: {_text(text)}" for label, text in conclusion(report))
    if facts := [_text(text) for text in (report.path, report.description) if text]:
        yield "Model: " + "; ".join(facts)
    if report.errors:
        yield "\n".join(f"- Problem: {_text(str(problem))}" for problem in report.errors)
        return
    yield from _checks(report)
    for result in by_concern(report):
        if result.findings or result.notes or report.by_name:
            yield f"### {result.status.upper()} {result.id}"
            yield f"**Result**: {_text(result.summary)}"
            yield "\n".join(f"- **{label}**: {_text(text)}" for label, text in explanation(result))
            for listing in result.listings if report.by_name else ():
                yield _table(listing.header, ([*map(_text, row)] for row in cut(listing)))
    if report.claims:
        yield from _claims(report)


def _checks(report: Report) -> Iterator[str]:
    for group in groups(report):
        rows = [
            [f"**{r.status.upper()}**", f"**{r.id}**: {_text(r.question)}", _text(r.formal), _text(r.why)]
            for r in group.rows
        ]
        if group.question:
            yield f"### {group.question}"
        if rows:
            yield _table(report.headings, rows)
        yield "\n".join(f"- {status.upper()} {_text(text)}" for status, text in group.asides)


def _claims(report: Report) -> Iterator[str]:
    table = claim_table(report)
    rows = []
    for heading, group in table.groups.items():
        if heading:
            rows.append([f"**{_text(heading.strip())}**", *[""] * (len(table.header) - 1)])
        rows += [[*map(_text, row)] for row in group]
    yield f"### {TITLE}"
    yield _table(table.header, rows)
    yield "\n".join(f"- {_text(note)}" for note in table.notes)


def render(reports: Sequence[Report]) -> str:
    blocks = [block for report in reports for block in _blocks(report) if block]
    if len(reports) > 1:
        rows = ([f"**{decision.upper()}**", _text(model), _text(line)] for decision, model, line in overview(reports))
        blocks.insert(0, _table(("Result", "Model", "Checks"), rows))
    return "\n\n".join(blocks) + "\n"
