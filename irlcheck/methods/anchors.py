"""Conditions on the anchor: that it is declared, met by the estimate, covered, and a way out."""

import numpy as np

from irlcheck.analysis import Analysis, Missing
from irlcheck.analysis.behaviour import Bounded, anchored_equivalent, bounded
from irlcheck.analysis.recovered.anchors import anchor_exit, states_off_support
from irlcheck.analysis.recovered.equations import anchor_gap, implied_reward
from irlcheck.methods import Condition, as_far_as_seen, fix_for, judge_gap, worst
from irlcheck.verdict import Verdict
from irlcheck.wording.phrases import count, number, sentences
from irlcheck.wording.samples import panel_effect
from irlcheck.wording.states import ByState, state_list

_UNDECLARED = Condition(
    Verdict(fail_if={"no anchor reward is declared": True}),
    None,
    "No `anchor_reward` is declared, so the reward is one of many that differ by shaping.",
    fix="Declare `anchor` and `anchor_reward`: an action whose reward you know, and impose it when fitting.",
)


def anchored(analysis: Analysis) -> Condition:
    model = analysis.model
    if model.rewards.anchor_reward is None:
        return _UNDECLARED
    found = []
    for segment, evidence in [(None, model.evidence), *model.segments.items()]:
        place, whose = ((), "") if segment is None else (("segments", segment), f" of {segment}")
        for key, reward in evidence.recovered.tables("reward").items():
            name = "The reward" if key[1] == "reward" else f"The map {key[2]}"
            found.append(_meets_anchor(analysis, name + whose, bounded(reward), place + key))
    if not found:
        return Condition(Verdict(), None, "`anchor_reward` is declared, and no recovered reward contradicts it.")
    return worst(sorted(found, key=lambda condition: -condition.value))


def _meets_anchor(analysis: Analysis, name: str, reward: Bounded, key: tuple[str, ...]) -> Condition:
    model = analysis.model
    gap = anchor_gap(analysis, reward)
    if gap is None:
        raise Missing(f"a value of {name} at the anchor")
    verdict = judge_gap(gap, model.gate)
    if verdict.passed:
        return Condition(verdict, gap.size, f"{name} agrees with `anchor_reward`{as_far_as_seen(gap)}.")
    return Condition(
        verdict,
        gap.size,
        sentences(f"{name} departs from `anchor_reward` by up to {number(gap.size, 2)}.", panel_effect(gap.in_panel)),
        f"At {model.space.describe(gap.at)} it is {number(gap.found)}, not {number(gap.wanted)}.",
        fix_for(verdict, "Impose the anchor when fitting, or report the equivalent reward that meets it."),
        key,
        about="anchor_reward",
    )


def anchored_q(analysis: Analysis) -> Condition:
    model = analysis.model
    if model.rewards.anchor_reward is None:
        return _UNDECLARED
    reward = implied_reward(analysis)
    condition = _meets_anchor(analysis, "The implied reward Q − βPV", reward, ("recovered", "q"))
    implied = reward.array
    del reward  # its two tables of bounds would add a fifth to the memory of the solve
    equivalent = anchored_equivalent(analysis, implied)
    if condition.verdict.failed and equivalent is not None:
        pair = int(np.nanargmax(np.abs(equivalent - implied) * ~model.problem.anchor_pairs))
        moved = f"{number(implied.flat[pair])} to {number(equivalent.flat[pair])}"
        condition = condition._replace(
            witness=f"{condition.witness} Anchoring moves the reward at {model.space.describe(pair)} from {moved}.",
            fix="Report the anchored reward, which gives the same policy: it is `anchored_reward` in the JSON report.",
        )
    tables = {
        "implied_reward": ByState(model.space, implied),
        "anchored_reward": None if equivalent is None else ByState(model.space, equivalent),
    }
    return condition._replace(details=tables)


def support(analysis: Analysis) -> Condition:
    outside = states_off_support(analysis)
    leaves = {"the anchor leaves the support": len(outside) > 0}
    evidence = analysis.model.evidence
    only_the_panel_ends = evidence.panel is not None and evidence.stated_cover is None
    verdict = Verdict(warn_if=leaves) if only_the_panel_ends else Verdict(fail_if=leaves)
    if verdict.passed:
        return Condition(verdict, 0, "The anchor is covered in every covered state and wherever it leads.")
    return Condition(
        verdict,
        len(outside),
        f"Following the anchor from the covered states leaves the support in {count(len(outside), 'state')}.",
        f"The anchor is not covered in {state_list(analysis.model.space.states, outside)}.",
        "Cover the anchor there, or choose one that resets or ends the episode.",
        ("anchor",),
    )


def exit_action(analysis: Analysis) -> Condition:
    space = analysis.model.space
    target, astray = anchor_exit(analysis)
    verdict = Verdict(fail_if={"the anchor can lead elsewhere": len(astray) > 0})
    if verdict.passed:
        end = "the end of the horizon" if target < 0 else f"state {space.stage.states[target]}"
        return Condition(verdict, 0, f"The anchor always leads to {end}.")
    return Condition(
        verdict,
        len(astray),
        "The anchor does not lead surely to one absorbing or terminal state.",
        f"It is unavailable or can lead elsewhere in {state_list(space.states, astray)}.",
        "Anchor on an action that leaves for good, and declare where it leads.",
        ("anchor",),
    )
