"""The table of what can be reported, as plain cells that each format sets in its own way."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from irlcheck.report import Claim, Report
from irlcheck.thresholds import CONFIDENCE
from irlcheck.wording.phrases import listing, number, span

TITLE = "What you can report"
BRIEF = 12  # rows for parameters, and as many for scenarios, where space is short
_HEADER = ("Quantity", "Value", "Std. error", f"{CONFIDENCE:.0%} interval", "Rests on")
_WITHOUT_FIGURES = {"range": "bounded"}
_FEWEST_DIGITS = 4
_MOST_DIGITS = 12
_ERROR_DIGITS = 3
_PLAIN = (1e-4, 1e3)  # standard errors that are written without a power of ten


class ClaimTable(NamedTuple):
    header: list[str]
    groups: dict[str, list[list[str]]]  # the rows under each heading; the parameters' heading is empty
    notes: list[str]

    def narrowed(self) -> "ClaimTable":
        """With each standard error in brackets after its value."""
        if _HEADER[2] not in self.header:
            return self
        groups = {
            heading: [
                [subject, f"{value} ({error})" if error else value, *rest] for subject, value, error, *rest in rows
            ]
            for heading, rows in self.groups.items()
        }
        return ClaimTable([_HEADER[0], "Value (std. error)", *self.header[3:]], groups, self.notes)


def claim_table(report: Report, most: int | None = None) -> ClaimTable:
    """Without the columns that would be empty. What rows rest on is numbered, and spelled out once in the notes."""
    shown, left_out = _choose(report.claims, most)
    premises = dict.fromkeys(premise for claim in shown for premise in claim.rests_on)
    marks = {premise: f"A{at}" for at, premise in enumerate(premises, 1)}
    rows = [[claim.subject, *_figures(claim), ", ".join(map(marks.__getitem__, claim.rests_on))] for claim in shown]
    used = [at for at in range(len(_HEADER)) if at == 0 or any(row[at] for row in rows)]

    groups: dict[str, list[list[str]]] = {"": []}
    for claim, row in zip(shown, rows, strict=True):
        heading = "" if claim.scenario is None else f"Change under {claim.scenario}"
        groups.setdefault(heading, []).append([row[at] for at in used])

    notes = [f"{mark}: {premise.rstrip('.')}." for premise, mark in marks.items()]
    if left_out:
        notes.insert(0, _not_shown(left_out))
    if report.assumptions:
        notes.append(f"Every row assumes: {'; '.join(each.rstrip('.') for each in report.assumptions)}.")
    return ClaimTable([_HEADER[at] for at in used], groups, notes)


def _not_shown(left_out: list[Claim]) -> str:
    counts = Counter(_WITHOUT_FIGURES.get(claim.standing, claim.standing) for claim in left_out)
    kinds = listing(f"{amount:,} {standing}" for standing, amount in counts.items())
    scenarios = dict.fromkeys(claim.scenario for claim in left_out if claim.scenario is not None)
    where = f", including rows under {listing(scenarios)}" if scenarios else ""
    return f"Not shown: {kinds}{where}. The JSON, HTML and LaTeX reports give every row."


def claim_lines(report: Report, most: int | None = None) -> list[str]:
    """A sentence for each row, where there can be no table."""
    table = claim_table(report, most)
    lines = []
    for heading, rows in table.groups.items():
        for subject, value, *rest in rows:
            extras = [f"{name.lower()} {cell}" for name, cell in zip(table.header[2:], rest, strict=True) if cell]
            lines.append("; ".join([": ".join(filter(None, [heading, subject, value])), *extras]))
    return lines + table.notes


def _choose(claims: Sequence[Claim], most: int | None) -> tuple[list[Claim], list[Claim]]:
    """The rows to show and the rest. Each standing takes a turn, so that a rare one is never cut."""
    if most is None or len(claims) <= most:
        return list(claims), []
    kept: set[int] = set()
    for of_scenarios in (False, True):
        seen: Counter[str] = Counter()
        turns = {}
        for at, claim in enumerate(claims):
            if (claim.scenario is not None) == of_scenarios:
                seen[claim.standing] += 1
                turns[at] = seen[claim.standing]
        kept.update(sorted(turns, key=turns.__getitem__)[:most])
    return [claims[at] for at in sorted(kept)], [claim for at, claim in enumerate(claims) if at not in kept]


def _figures(claim: Claim) -> tuple[str, str, str]:
    """The value, its standard error and its interval."""
    if (claim.low, claim.high, claim.standard_error, claim.interval) == (None, None, None, None):
        return _value(claim.standing, "", ""), "", ""
    digits = _digits(claim)
    decimals = _decimals(claim)

    def rounded(value: float, digits: int) -> str:
        return number(value, digits) if decimals is None else f"{value:z.{decimals}f}"

    def written(value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return ""
        return ("+" if claim.scenario is not None and value > 0 else "") + rounded(value, digits)

    error = "" if claim.standard_error is None else rounded(claim.standard_error, _ERROR_DIGITS)
    interval = "" if claim.interval is None else _interval(*map(written, claim.interval))
    return _value(claim.standing, written(claim.low), written(claim.high)), error, interval


def _value(standing: str, low: str, high: str) -> str:
    if standing == "identified" and low:
        return low
    if standing == "range" and (low or high):
        return span(low, high)
    return _WITHOUT_FIGURES.get(standing, standing)


def _interval(low: str, high: str) -> str:
    return (f"[{low}" if low else "(-∞") + ", " + (f"{high}]" if high else "∞)")


def _decimals(claim: Claim) -> int | None:
    """As in a paper, an estimate and its interval stop where its standard error does."""
    error = claim.standard_error
    if claim.standing != "identified" or error is None or not _PLAIN[0] <= error < _PLAIN[1]:
        return None
    return _ERROR_DIGITS - 1 - math.floor(math.log10(error))


def _digits(claim: Claim) -> int:
    """Enough to tell the ends of a range or an interval apart, and to reach the standard error."""
    ends = [(claim.low, claim.high) if claim.standing == "range" else (None, None), claim.interval or (None, None)]
    gaps = [high - low for low, high in ends if low is not None and high is not None]
    gap = min(filter(None, [*gaps, claim.standard_error]), default=0.0)
    size = max(abs(claim.low or 0), abs(claim.high or 0))
    if not 0 < gap < size < math.inf:
        return _FEWEST_DIGITS
    return max(_FEWEST_DIGITS, math.ceil(min(math.log10(size / gap) + 1, _MOST_DIGITS)))
