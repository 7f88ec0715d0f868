"""What the checks found, in the user's words, and whether it passes the gate."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from irlcheck.catalog import CHECKS
from irlcheck.errors import Problem
from irlcheck.unknown import Unknown


class Status(StrEnum):
    """In rising order of concern."""

    SKIP = "skip"
    INFO = "info"
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    ERROR = "error"  # of a model that could not be read, never of a check

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def concern(self) -> int:
        return _CONCERN[self]


_CONCERN = {status: rank for rank, status in enumerate(Status)}


def worst(statuses: Sequence[Status]) -> Status:
    return max(statuses, key=_CONCERN.__getitem__, default=Status.SKIP)


class Finding(NamedTuple):
    cause: str
    witness: str = ""
    fix: str = ""
    key: tuple[str, ...] = ()  # the path of the spec's key that is responsible
    about: frozenset[str] = frozenset()  # its subjects; if another check has spoken of them all, it is left out


class Listing(NamedTuple):
    """A small table for the detailed view."""

    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]


class Part(NamedTuple):
    """Of the statement of a model."""

    title: str
    text: str
    listing: Listing  # with no header, if its rows name themselves


class Bars(NamedTuple):
    title: str
    labels: Sequence[str]
    values: Any
    tolerance: float | None = None  # drawn as a line, on a logarithmic scale


class Scatter(NamedTuple):
    title: str
    fitted: Any
    recovered: Any


class Heatmap(NamedTuple):
    title: str
    values: Any  # (S, columns), NaN where there is none
    states: Any
    columns: Any
    kind: str  # "signed", "amount" or "class"


class Curve(NamedTuple):
    """A profile likelihood, as its signed root ±√(2 (ℓ̂ − ℓ)) at a few values."""

    title: str
    values: Any
    roots: Any
    estimate: float
    half_width: float  # of Wald's interval
    cutoff: float  # the root at which the interval ends


class Bands(NamedTuple):
    """Predicted against observed choice probabilities."""

    title: str
    predicted: Any
    observed: Any
    trials: Any  # behind each
    pooled: bool


class Sweep(NamedTuple):
    """A figure at each discount that was tried. Those at which it is below `level` fit."""

    title: str
    discounts: Any
    heights: Any
    level: float
    pieces: Sequence[tuple[float, float]]
    label: str  # of the heights


Chart = Bars | Scatter | Heatmap | Curve | Bands | Sweep


@dataclass
class Words:
    """What a check says. `details` holds the figures that the JSON report gives."""

    summary: str
    formal: str = ""  # the formal check, with this model's numbers in it
    details: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)
    listings: list[Listing] = field(default_factory=list, repr=False)
    charts: list[Chart] = field(default_factory=list, repr=False)
    aside: str = field(default="", repr=False)  # why the check does not bear on this model, to follow its name


@dataclass(kw_only=True)
class Result(Words):
    """One check's answer."""

    id: str
    status: Status
    question: str = field(repr=False)
    why: str = field(repr=False)
    undecided: str | None = field(default=None, repr=False)  # why it could neither pass nor fail
    unknown: list[dict[str, Any]] = field(default_factory=list, repr=False)  # the `path` and `reason` of such details
    same_cause_as: list[str] = field(default_factory=list, repr=False)  # the checks that give its other findings
    shared_fix: str = field(default="", repr=False)  # theirs

    @staticmethod
    def of(name: str, status: Status, words: Words, question: str, why: str, doubt: Unknown | None = None) -> Result:
        unknown: list[dict[str, Any]] = []
        said = vars(words) | {"details": _without_unknowns(words.details, (), unknown)}
        undecided = None if doubt is None else doubt.reason
        return Result(**said, id=name, status=status, question=question, why=why, undecided=undecided, unknown=unknown)

    @staticmethod
    def without_facts(name: str, facts: Unknown, question: str, why: str) -> Result:
        """A check is skipped if it lacks an input, and warns if a computation failed."""
        if facts.needs:
            return Result.of(name, Status.SKIP, Words(f"Needs {facts.needs}.", f"needs {facts.needs}"), question, why)
        summary = f"Could not be decided: {facts.reason}."
        finding = Finding(summary, fix="Check a smaller version of the model, such as one on a coarser grid.")
        return Result.of(name, Status.WARN, Words(summary, "undecided", findings=[finding]), question, why, facts)

    @property
    def fix(self) -> str:
        fixes = [*(finding.fix for finding in self.findings), self.shared_fix]
        return " ".join(dict.fromkeys(fix for fix in fixes if fix))

    def to_dict(self, plain: bool = True) -> dict[str, Any]:
        """Unless `plain`, the details stay as they are, with their tables not yet spelled out."""
        return {
            "id": self.id,
            "status": self.status.value,
            "summary": self.summary,
            "fix": self.fix,
            "details": plain_data(self.details) if plain else self.details,
            "findings": [
                {"cause": each.cause, "witness": each.witness, "fix": each.fix, "key": list(each.key)}
                for each in self.findings
            ],
            "notes": list(self.notes),
            "undecided": self.undecided,
            "unknown": self.unknown,
            "same_cause_as": self.same_cause_as,
        }


def _without_unknowns(value: Any, path: tuple[str | int, ...], unknown: list[dict[str, Any]]) -> Any:
    """The value with None for each `Unknown` in it. Their places and reasons are added to `unknown`."""
    if isinstance(value, Unknown):
        unknown.append({"path": list(path), "reason": value.reason})
        return None
    if isinstance(value, dict):
        return {key: _without_unknowns(item, (*path, key), unknown) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_unknowns(item, (*path, at), unknown) for at, item in enumerate(value)]
    return value


class Claim(NamedTuple):
    """One row of what can be reported. An end that is open, or for which there is no estimate, is None."""

    subject: str  # a parameter, a combination of them, or an outcome
    standing: Literal["identified", "range", "not identified", "undecided"]
    low: float | None = None  # equal to `high` where it is identified
    high: float | None = None
    standard_error: float | None = None
    interval: tuple[float | None, float | None] | None = None  # at 95%, with the sampling error
    rests_on: tuple[str, ...] = ()  # what it needs beyond the report's `assumptions`
    scenario: str | None = None  # whose outcome it is


HEADINGS = ("Result", "Question", "Formal check", "Why it matters")
_STAND_INS = {"transitions": ("dynamics",), "features": ("utility", "parameters")}  # keys that a spec may use instead


@dataclass(repr=False)
class Report:
    """Every result for one model. `report["rank"]` is one result, and iterating gives them all."""

    name: str
    path: str | None = None
    description: str = ""
    results: list[Result] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)  # of a full audit
    assumptions: list[str] = field(default_factory=list)  # on which every claim rests
    statement: list[Part] = field(default_factory=list)
    errors: tuple[Problem, ...] = ()
    lines: dict[tuple[str, ...], int] = field(default_factory=dict)
    by_name: bool = False  # the checks were asked for by name
    strict: bool = False
    advisory: bool = False  # a survey of options, which never fails the gate
    headings: tuple[str, ...] = HEADINGS

    def __getitem__(self, check: str) -> Result:
        return {result.id: result for result in self.results}[check]

    def __contains__(self, check: str) -> bool:
        return any(result.id == check for result in self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    @property
    def status(self) -> Status:
        return Status.ERROR if self.errors else worst([result.status for result in self.results])

    def blocks(self, result: Result) -> bool:
        """Whether this result keeps the model from passing the gate."""
        if result.status == Status.SKIP:
            return self.by_name or all(each.status == Status.SKIP for each in self.results)
        return not self.advisory and (result.status == Status.FAIL or (self.strict and result.status == Status.WARN))

    @property
    def exit_code(self) -> int:
        if self.errors or not self.results:
            return 2
        blocking = {result.status for result in self.results if self.blocks(result)}
        if Status.SKIP in blocking:
            return 2
        return 1 if blocking else 0

    @property
    def ok(self) -> bool:
        """Whether the command line would exit with 0."""
        return self.exit_code == 0

    def line_of(self, result: Result, finding: Finding) -> int:
        """That of the finding's key in the spec, or else of the nearest key above it."""
        key = finding.key or (CHECKS[result.id].key if result.id in CHECKS else "method",)
        keys = [(first, *key[1:]) for first in (key[0], *_STAND_INS.get(key[0], ()))]
        paths = (each[:n] for n in range(len(key), 0, -1) for each in keys)
        return next((self.lines[path] for path in paths if path in self.lines), 1)

    def to_dict(self, plain: bool = True) -> dict[str, Any]:
        """This model's entry in the JSON report."""
        return {
            "path": self.path,
            "name": self.name,
            "description": self.description,
            "status": self.status.value,
            "errors": [problem._asdict() for problem in self.errors],
            "checks": [result.to_dict(plain) for result in self.results],
            "claims": [plain_data(claim._asdict()) for claim in self.claims],
            "assumptions": list(self.assumptions),
        }

    def __repr__(self) -> str:
        from irlcheck.outputs.terminal import render

        return render([self]).rstrip()

    def _repr_html_(self) -> str:
        from irlcheck.outputs.html import fragment

        return fragment(self)


def plain_data(value: Any) -> Any:
    """Dicts, lists and finite numbers, as strict JSON needs."""
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return plain_data(value.tolist()) if hasattr(value, "tolist") else value
