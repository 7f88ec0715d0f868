"""A recovered value that contradicts the spec, or another recovered value."""

from typing import Any

from irlcheck.analysis.behaviour import PolicyChange, size_of
from irlcheck.analysis.identifiability.invisible_tables import table_of
from irlcheck.analysis.recovered.agreements import Agreement, Behaviours, Equality, Key
from irlcheck.model import Model
from irlcheck.model.stacked import stated_space
from irlcheck.report import Finding
from irlcheck.unknown import Unknown
from irlcheck.wording.behaviour import change_text
from irlcheck.wording.phrases import MORE_DIGITS, key_list, listing, number, sentences
from irlcheck.wording.samples import panel_effect

_ONE_FIT = "Give values from one fit, or leave one of them out."
_FIXES = {
    "theta": "Give the θ that goes with those values, in the features' units, or leave `theta` out.",
    "bounds": "Impose the bounds when fitting, or widen them.",
    "anchor_reward": "Impose the anchor when fitting, or correct `anchor_reward`, or leave it out.",
    "state_only": "Fit a reward of the state alone, or do not declare one.",
}


_LEADS = {"state_only": "With the nearest state reward", "depends_on": "With the nearest such reward"}


def name_of(key: Key) -> str:
    return f"map {key[2]}" if key[1:2] == ("rewards",) else f"`{key[-1]}`"


def agreement_details(agreement: Agreement, holds: bool | None) -> dict[str, Any]:
    found = agreement.found
    change = found if isinstance(found, Unknown) else found.change
    return {
        "key": list(agreement.key),
        "against": list(agreement.other),
        "holds": holds,
        "gap": found.gap.size if isinstance(found, Equality) else None,
        "max_policy_change": None if change is None else size_of(change),
    }


def disagreement(model: Model, agreement: Agreement, failed: bool) -> Finding:
    own, other, found = name_of(agreement.key), name_of(agreement.other), agreement.found
    about = frozenset(
        [agreement.subject if agreement.subject != "behaviour" else f"{agreement.other[-1]} and {agreement.key[-1]}"]
    )
    if isinstance(found, Unknown):
        return Finding(f"Whether {own} agrees with {other} is unknown: {found.reason}.", key=agreement.key, about=about)
    cause = f"The values in {own} {'contradict' if failed else 'do not quite agree with'} {other}."
    fix = _FIXES.get(agreement.subject, _ONE_FIT)
    if agreement.subject == "bounds":
        cause = f"The values in {other} need {own} to lie {'' if failed else 'just '}outside its `min` and `max`."
        own = "the best θ within them"
    if agreement.subject == "depends_on":
        cause = f"The values in {own} {'contradict' if failed else 'do not quite fit'} {_one_reward(model)}."
        fix = _wider_table(model)
    if not failed and model.evidence.panel is None:
        fix = "If that is noise or printing, give the panel as `data`, or state `tolerance: {span: ...}`."
    if isinstance(found, Behaviours):
        lead = _LEADS.get(agreement.subject, f"From {other} to {own}")
        witness = sentences(f"{lead}, {change_text(model.space, found.change)}.", panel_effect(found.in_panel))
        return Finding(cause, witness, fix, agreement.key, about)
    witness = sentences(_where(model, agreement, found), _effect(model, found, own), panel_effect(found.gap.in_panel))
    return Finding(cause, witness, MORE_DIGITS if found.gap.printed else fix, agreement.key, about)


def _left_out(model: Model) -> list[str]:
    """What `depends_on` could add."""
    table = table_of(model)
    names = [name for name in stated_space(model).states.variables if name not in table.own_states.variables]
    return [*names, "action"] if table.state_only and table.depends_on else names


def _one_reward(model: Model) -> str:
    claims = []
    if left_out := _left_out(model):
        claims.append(f"does not depend on {' or '.join(left_out)}")
    if model.parts:
        claims.append("is the same in every environment")
    return f"a reward that {listing(claims)}"


def _wider_table(model: Model) -> str:
    ways = ["Impose that when fitting"]
    if left_out := _left_out(model):
        table = table_of(model)
        declared = table.depends_on or (*table.own_states.variables, *(() if table.state_only else ("action",)))
        ways.append(f"allow it with `depends_on: {key_list([*declared, *left_out])}`")
    if model.parts:
        ways.append("check each environment in a spec of its own")
    return f"{', or '.join(ways)}."


def _where(model: Model, agreement: Agreement, found: Equality) -> str:
    gap = found.gap
    if not gap.relative:
        return ""
    if agreement.subject == "state_only":
        return f"In state {model.space.states[gap.at]} they run from {number(gap.wanted)} to {number(gap.found)}."
    if found.shares_cell_with is not None:
        here, there = (model.space.describe(pair) for pair in (gap.at, found.shares_cell_with))
        what = "a contrast" if agreement.key[1] == "contrasts" else "a reward"
        return f"They give {what} of {number(gap.found)} at {here}, and of {number(gap.wanted)} at {there}."
    if agreement.subject == "saddle":
        return f"On one move, g(s) + βh(s′) − h(s) is {number(gap.found)}, and τ log π is {number(gap.wanted)}."
    what = "a reward" if agreement.subject == "anchor_reward" else "a contrast"
    gives = "the best θ within them gives" if agreement.subject == "bounds" else "they give"
    return f"At {model.space.describe(gap.at)} {gives} {what} of {number(gap.found)}, not {number(gap.wanted)}."


def _effect(model: Model, found: Equality, own: str) -> str:
    if isinstance(found.change, Unknown):
        return f"{change_text(model.space, found.change)}."
    moves = isinstance(found.change, PolicyChange) and found.change.size
    return f"Under {own}, {change_text(model.space, found.change)}." if found.change is not None and moves else ""
