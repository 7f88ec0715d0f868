"""What the formats share: safe text, the closing line, and the lines of a result."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from irlcheck.report import Listing, Report, Result, Status

ROWS = 25  # of a listing, before the rest are counted
# Control characters, line separators, marks that reorder text, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """One line of text, with anything that a terminal or parser would act on spelled out, as in `\\n`."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def verdict(report: Report) -> tuple[Status, str]:
    """The gate's decision and one line that sums the report up."""
    if report.errors:
        problems = "1 problem" if len(report.errors) == 1 else f"{len(report.errors)} problems"
        return Status.ERROR, f"{problems} in the input, so nothing was checked"
    members: dict[Status, list[str]] = defaultdict(list)
    for result in report:
        members[result.status].append(result.id)
    if report.advisory:
        return Status.INFO, _survey_line(members)
    if report.status == Status.SKIP and not report.by_name:
        return Status.ERROR, "nothing could be checked"

    named = {Status.FAIL: "failed", Status.WARN: "warned, and the gate is strict" if report.strict else "warned"}
    counted = {Status.PASS: "passed", Status.INFO: "for information"}
    if report.by_name:
        named = {Status.SKIP: "could not be checked"} | named
    else:
        counted[Status.SKIP] = "skipped"
    parts = [f"{', '.join(members[status])} {word}" for status, word in named.items() if members[status]]
    parts.append(", ".join(f"{len(members[status])} {word}" for status, word in counted.items() if members[status]))
    if not report.by_name and "shaping" in report and report["shaping"].status == Status.SKIP:
        parts[-1] += " (shaping was not checked)"  # a pass says little without it
    decisions = {0: Status.WARN if members[Status.WARN] else Status.PASS, 1: Status.FAIL, 2: Status.ERROR}
    return decisions[report.exit_code], "; ".join(filter(None, parts))


def overview(reports: Sequence[Report]) -> Iterator[tuple[Status, str, str]]:
    """For each of several models: the gate's decision, the model, and its line."""
    for report in reports:
        decision, line = verdict(report)
        yield decision, report.path or report.name, line


def _survey_line(members: dict[Status, list[str]]) -> str:
    words = {Status.PASS: "hold for", Status.WARN: "are not all verified for", Status.FAIL: "fail for"}
    parts = [f"{word} {', '.join(members[status])}" for status, word in words.items() if members[status]]
    return "the conditions " + "; they ".join(parts) if parts else "name a model to test each method on it"


def explanation(result: Result) -> list[tuple[str, str]]:
    """A result's findings and notes, as labelled lines under its summary."""
    lines = []
    for finding in result.findings:
        cause = "" if finding.cause in result.summary and len(result.findings) == 1 else finding.cause
        lines += [("Cause", cause), ("Witness", finding.witness), ("Fix", finding.fix)]
    lines += [("Note", note) for note in result.notes]
    return [(label, text) for label, text in lines if text]


def cut(listing: Listing) -> list[tuple[str, ...]]:
    more = len(listing.rows) - ROWS
    if more <= 0:
        return list(listing.rows)
    blanks = ["" for _ in listing.header[1:]]
    return [*listing.rows[:ROWS], (f"and {more:,} more", *blanks)]
