"""The terminal report: the checks, each finding with its cause, witness and fix, what can be reported, the verdict."""

import io
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from irlcheck.glossary import jargon_in
from irlcheck.outputs.claims import BRIEF, TITLE, ClaimTable, claim_table
from irlcheck.outputs.common import cut, explanation, verdict, visible
from irlcheck.outputs.layout import Group, by_concern, conclusion, groups
from irlcheck.outputs.streams import encodable, write
from irlcheck.report import Listing, Report, Result, Status

WIDEST = 130  # columns; longer lines are hard to read
FILE_WIDTH = 100  # of a report that is not shown in a terminal
NARROWEST = 20  # of wrapped text, however narrow the window
PATH_WIDTH = 48  # past which one long path no longer pushes the other models' lines aside
BADGE_WIDTH = len("ERROR ")
LABEL_WIDTH = len("Witness ")
GAP = 2  # between columns
COLUMN_SHARES = (9, 8, 8)  # of the width that the badge leaves
UNBROKEN = 50  # characters of a piece of spec that stay on one line, to be pasted
_TIE = "\ufffe"  # a space at which no line breaks; `visible` lets no text hold it
_BLANK = Text()
_CONDITION_WORDS = {False: "fails", None: "unverified"}
_STYLES = {
    Status.PASS: "bold green",
    Status.WARN: "bold yellow",
    Status.FAIL: "bold red",
    Status.ERROR: "bold red",
    Status.INFO: "bold cyan",
    Status.SKIP: "dim",
}


def _unbroken(code: re.Match[str]) -> str:
    return code[0].replace(" ", _TIE) if len(code[0]) <= UNBROKEN else code[0]


class Printer:
    def __init__(self, console: Console, write: Callable[[str], object]) -> None:
        self.console = console
        self.write = write
        self._wrapped: dict[Hashable, list[Text]] = {}
        self.width = console.width = min(console.width, WIDEST)

    def text(self, text: str, style: str = "") -> Text:
        # GitHub Actions would obey `::` at the start of a wrapped line, and `##[` anywhere.
        inert = re.sub(r"(?<!\S):(?=:)|#(?=#\[)", r"\g<0> ", visible(text))
        plain = encodable(inert, self.console.encoding)
        return Text(re.sub("`[^`]*`", _unbroken, plain), style, overflow="fold")

    def badge(self, status: Status) -> Text:
        return Text(status.upper(), _STYLES[status])

    def print(self, *parts: RenderableType) -> None:
        """A text is wrapped already. Spaces that pad a line would clutter logs, and wrap in a narrower window."""
        segments = [segment for part in parts for segment in self._segments(part)]
        with self.console.capture() as capture:
            self.console.print(Segments(segments), soft_wrap=True)
        self.write("".join(line.rstrip(" ") + "\n" for line in capture.get().replace(_TIE, " ").split("\n")[:-1]))

    def _segments(self, part: RenderableType) -> Iterable[Segment]:
        if not isinstance(part, Text):
            return self.console.render(part)
        return part.render(self.console, end="\n") if self.console.color_system else [Segment(f"{part.plain}\n")]

    def wrapped(self, text: Text, width: int) -> list[Text]:
        """Most lines recur in every report, and wrapping them took a third of a run on many specs."""
        key = (text.plain, text.style, *text.spans, width)
        if key not in self._wrapped:
            self._wrapped[key] = list(text.wrap(self.console, width))
        return self._wrapped[key]

    def report(self, report: Report) -> None:
        title = self.text(report.name, "bold")
        if report.path and report.path != report.name:
            title.append(self.text(f"  {report.path}", "not bold dim"))
        head = [title, self.text(report.description, "dim")] if report.description else [title]
        self.print(
            *(line for text in head for line in self.wrapped(text, self.width)),
            *(self.text(f"  {problem}") for problem in report.errors),  # unwrapped, so that editors follow file:line
            *self._checks(report),
            *self._findings(report),
            *self._claims(report),
            _BLANK,
            *self._verdict(report),
        )

    def _checks(self, report: Report) -> Iterator[RenderableType]:
        grouped = groups(report)
        rows = [result for group in grouped for result in group.rows]
        tested = any(result.formal for result in rows)  # or else only two columns have anything to say
        if report.results:
            yield _BLANK
        if rows:
            headings = [self.text(heading, "dim") for heading in report.headings[1:]]
            yield self._row(Text(), headings, tested)
        for group in grouped:
            if rows or group.question:
                yield Rule(self.text(group.question, "bold"), style="dim", align="left")
            yield from self._group(group, tested)
            if group is not grouped[-1]:
                yield _BLANK
        yield from self._jargon(rows)

    def _group(self, group: Group, tested: bool) -> Iterator[RenderableType]:
        for at, result in enumerate(group.rows):
            question = self.text(f"{result.id}: ", "bold") + self.text(result.question, "not bold")
            if at > 0:
                yield _BLANK
            cells = [question, self.text(result.formal), self.text(result.why, "dim")]
            yield self._row(self.badge(result.status), cells, tested)
        if group.rows and group.asides:
            yield _BLANK
        yield from (self._hanging(self.badge(status), self.text(text, "dim")) for status, text in group.asides)

    def _row(self, badge: Text, cells: Sequence[Text], tested: bool) -> Text:
        shares = COLUMN_SHARES if tested else COLUMN_SHARES[::2]
        room = max(NARROWEST, self.width - BADGE_WIDTH - GAP * (len(shares) - 1))
        widths = [room * share // sum(shares) for share in shares]
        columns = map(self.wrapped, cells if tested else cells[::2], widths)
        padded = [BADGE_WIDTH, *(width + GAP for width in widths)]
        return Text("\n").join(_side_by_side(line, padded) for line in zip_longest([badge], *columns, fillvalue=_BLANK))

    def _findings(self, report: Report) -> Iterator[RenderableType]:
        if report.advisory:
            if report.path:
                yield from self._conditions(report)
            return
        detailed = report.by_name and len(report.results) == 1
        for result in by_concern(report):
            passes_with_notes = result.status == Status.PASS and bool(result.notes)
            if detailed or passes_with_notes or result.status in (Status.FAIL, Status.WARN):
                yield _BLANK
                yield from self._finding(result, detailed)

    def _verdict(self, report: Report) -> Iterator[RenderableType]:
        decision, line = verdict(report)
        yield self._hanging(self.badge(decision), self.text(line, "bold"))
        yield from (self._hanging(Text(label, "bold"), self.text(text)) for label, text in conclusion(report))

    def _jargon(self, results: list[Result]) -> Iterator[RenderableType]:
        """The terms to which the table and the findings resort, and where to look them up."""
        texts = [text for each in results for text in (each.question, each.formal, each.why, each.summary)]
        texts += [text for each in results for _, text in explanation(each)]
        if names := jargon_in(" ".join(texts)):
            yield _BLANK
            yield self._hanging(Text(), self.text(f"`irlcheck explain TERM` defines {', '.join(names)}.", "dim"))

    def _claims(self, report: Report) -> Iterator[RenderableType]:
        if not report.claims:
            return
        table = claim_table(report, BRIEF)
        lines = self._cells(table)
        if BADGE_WIDTH + sum(_widths(lines)) - GAP > self.width:
            lines = self._cells(table.narrowed())
        yield _BLANK
        yield Rule(self.text(TITLE, "bold"), style="dim", align="left")
        yield from self._aligned(lines)
        yield from (self._hanging(Text(), self.text(note, "dim")) for note in table.notes)

    def _cells(self, table: ClaimTable) -> list[list[Text]]:
        lines = [[self.text(cell, "dim") for cell in table.header]]
        for heading, rows in table.groups.items():
            indent = " " * GAP if heading else ""
            if heading:
                lines.append([self.text(heading, "italic")])
            lines += [[self.text(indent + subject), *map(self.text, figures)] for subject, *figures in rows]
        return lines

    def _aligned(self, lines: list[list[Text]]) -> Iterator[Text]:
        """In columns that never break a figure. A first cell that is alone, or too long, has its own line."""
        first, *widths = _widths(lines)
        first = max(0, min(first, self.width - BADGE_WIDTH - sum(widths) + GAP))
        for subject, *figures in lines:
            if not figures or subject.cell_len + GAP > first:
                yield self._hanging(Text(), subject)
                subject = Text()
            if figures:
                yield self._hanging(Text(), _side_by_side([subject, *figures], [first, *widths]))

    def _finding(self, result: Result, detailed: bool) -> Iterator[RenderableType]:
        heading = self.text(f"{result.id}: ", "bold") + self.text(result.summary, "not bold")
        yield self._hanging(self.badge(result.status), heading)
        lines = Table.grid()  # without padding, which versions of rich measure differently
        lines.add_column(width=LABEL_WIDTH, style="bold")
        lines.add_column()
        for label, text in explanation(result):
            if label == "Cause" and lines.row_count:
                lines.add_row()
            lines.add_row(label, self.text(text))
        if lines.row_count:
            yield Padding(lines, (0, 0, 0, BADGE_WIDTH))
        for listing in result.listings if detailed else ():
            yield Padding(self._listing(listing), (1, 0, 0, BADGE_WIDTH))

    def _conditions(self, report: Report) -> Iterator[RenderableType]:
        """Each condition that does not hold, once, however many methods share it."""
        conditions = [condition for result in report for condition in result.details.get("conditions", ())]
        rows: dict[tuple[str, ...], None] = {
            (condition["id"], word, condition["note"]): None
            for holds, word in _CONDITION_WORDS.items()
            for condition in conditions
            if condition["holds"] is holds
        }
        if rows:
            yield _BLANK
            yield self._listing(Listing(("Condition", "Result", "On this model"), list(rows)))

    def _listing(self, listing: Listing) -> Table:
        table = Table(box=None, pad_edge=False)
        for heading in listing.header:
            table.add_column(self.text(heading))
        for row in cut(listing):
            table.add_row(*map(self.text, row))
        return table

    def _hanging(self, badge: Text, text: Text) -> Text:
        """Text wrapped beside a badge."""
        lines = self.wrapped(text, max(NARROWEST, self.width - BADGE_WIDTH))
        return Text.assemble(badge, " " * (BADGE_WIDTH - len(badge)), Text("\n" + " " * BADGE_WIDTH).join(lines))

    def summary(self, reports: Sequence[Report]) -> None:
        """One line for each model."""
        failing = sum(not report.ok for report in reports)
        count = f"{len(reports):,} models: {len(reports) - failing:,} passed, {failing:,} did not"
        self.print(_BLANK, *self.wrapped(self.text(count, "bold"), self.width))
        width = min(PATH_WIDTH, max(len(report.path or "") for report in reports))
        for report in reports:
            decision, line = verdict(report)
            where = self.text(f"{' ' * (BADGE_WIDTH - len(decision))}{report.path or report.name:{width}}  ")
            self.print(Text.assemble(self.badge(decision), where, self.text(line.split("; ")[0], "dim")))

    def reports(self, arriving: Iterable[Report]) -> list[Report]:
        reports: list[Report] = []
        for report in arriving:
            if reports:
                self.write("\n\n")
            self.report(report)
            reports.append(report)
        if len(reports) > 1:
            self.summary(reports)
        return reports


def show(reports: Iterable[Report]) -> list[Report]:
    """Print each report as it arrives, and return them all."""
    return Printer(Console(color_system=None if os.environ.get("NO_COLOR") else "auto"), write).reports(reports)


def render(reports: Sequence[Report]) -> str:
    parts: list[str] = []
    console = Console(file=io.StringIO(), width=FILE_WIDTH, color_system=None, force_jupyter=False)
    Printer(console, parts.append).reports(reports)
    return "".join(parts)


def _side_by_side(cells: Sequence[Text], widths: Sequence[int]) -> Text:
    line = Text()
    for cell, width in zip(cells, widths, strict=True):
        line.append_text(cell).append(" " * (width - cell.cell_len))
    line.rstrip()
    return line


def _widths(lines: list[list[Text]]) -> list[int]:
    """Of each column with the gap after it. A heading, which is alone on its line, does not count."""
    full = [line for line in lines if len(line) > 1]
    return [max(cell.cell_len for cell in column) + GAP for column in zip(*full, strict=True)]
