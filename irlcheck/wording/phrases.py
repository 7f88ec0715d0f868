"""Numbers, counts and lists."""

import json
import re
from collections.abc import Iterable
from itertools import islice

from irlcheck.report import Finding
from irlcheck.unknown import Unknown

LISTED = 5  # items of a list in a sentence
_FINDINGS = 10  # of one kind
MORE_MOVES = "give the transitions, or estimate them from more moves or on fewer states"
SEE_EVERY_PAIR = "Give the transitions, or pool states until every pair is seen."
MORE_DIGITS = "The values seem cut to a few digits, and that alone could be the cause: export them at full precision."


def number(value: float, digits: int = 4) -> str:
    text = f"{value + 0.0:.{digits}g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def figure(value: float | Unknown | None, digits: int = 2) -> str:
    """A number in a table."""
    if isinstance(value, Unknown):
        return "unknown"
    return "-" if value is None else number(value, digits)


def span(low: str, high: str) -> str:
    """A range, in which an empty end is open."""
    if low and high:
        return f"{low} to {high}"
    if low:
        return f"at least {low}"
    return f"at most {high}" if high else ""


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], total: int | None = None, most: int = LISTED) -> str:
    """`a, b and c`, cut with a count. Items that hold commas are set apart by semicolons."""
    if total is None:
        items = list(items)
        total = len(items)
    shown = list(islice(items, most))
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    if any(", " in item for item in shown):
        return "; ".join(shown)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def as_key(label: str) -> str:
    """A label as it must be typed in a spec."""
    return label if re.fullmatch(r"[\w.][\w.-]*", label) else json.dumps(label, ensure_ascii=False)


def key_list(labels: Iterable[str]) -> str:
    return f"[{', '.join(map(as_key, labels))}]"


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def first_findings(findings: Iterable[Finding], total: int) -> list[Finding]:
    """Those past the first few are only counted, and never built."""
    shown = list(islice(findings, _FINDINGS))
    if total > len(shown):
        shown.append(Finding(f"{total - len(shown):,} more findings like these are cut; the JSON details name all."))
    return shown
