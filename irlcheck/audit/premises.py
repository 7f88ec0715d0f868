"""No check passes by assuming what another has refuted."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

from irlcheck.analysis import Analysis
from irlcheck.analysis.recovered.agreements import declarations
from irlcheck.analysis.samples.panel import coverage
from irlcheck.analysis.variants import discount_is_free
from irlcheck.checks import discount, span
from irlcheck.model import Model
from irlcheck.report import Result, Status
from irlcheck.unknown import Unknown
from irlcheck.verdict import Check

_IDENTIFYING = ("shaping", "counterfactual", "method")


class Premise(NamedTuple):
    assumption: str
    refuter: str
    assumed_by: tuple[str, ...]
    is_refuted: Callable[[Analysis], bool]
    without: Callable[[Model], Model] | None = None  # a check that still passes on this model did not need it


def _contradicted(key: str) -> Callable[[Analysis], bool]:
    def is_refuted(analysis: Analysis) -> bool:
        about = (each for each in declarations(analysis) if each.subject == key)
        return any(span.judge_agreement(each, analysis.model.gate).failed for each in about)

    return is_refuted


def _has_impossible_moves(analysis: Analysis) -> bool:
    return analysis.model.evidence.panel is not None and len(coverage(analysis).impossible) > 0


def _has_several_discounts(analysis: Analysis) -> bool:
    return discount_is_free(analysis.model) and discount.CHECK.verdict(analysis).failed


def _undeclared(**changes: Any) -> Callable[[Model], Model]:
    return lambda model: model.with_rewards(lambda rewards: replace(rewards, **changes))


_PREMISES = (
    Premise("`anchor_reward`", "span", _IDENTIFYING, _contradicted("anchor_reward"), _undeclared(anchor_reward=None)),
    Premise("`state_only`", "span", _IDENTIFYING, _contradicted("state_only"), _undeclared(state_only=False)),
    Premise(
        "`depends_on`", "span", _IDENTIFYING, _contradicted("depends_on"), _undeclared(reads=None, state_only=False)
    ),
    Premise("`transitions`", "coverage", ("decomposability", "discount", *_IDENTIFYING), _has_impossible_moves),
    Premise("a single discount", "discount", ("counterfactual",), _has_several_discounts),
)


def with_premises_checked(result: Result, check: Check[Any], analysis: Analysis, ignored: Collection[str]) -> Result:
    """A pass becomes a warning. Ignoring the check that refutes a premise is a decision to keep that premise."""
    if result.status != Status.PASS:
        return result
    for premise in _PREMISES:
        if check.name not in premise.assumed_by or premise.refuter in ignored:
            continue
        refuted = analysis.attempt(premise.is_refuted)
        if isinstance(refuted, Unknown) or not refuted:
            continue
        if premise.without is None or not check.verdict(Analysis(premise.without(analysis.model))).passed:
            caveat = f"But that assumes {premise.assumption}, which `irlcheck {premise.refuter}` refutes."
            return replace(result, status=Status.WARN, summary=f"{result.summary} {caveat}")
    return result
