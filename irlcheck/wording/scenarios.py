"""Findings on scenarios. Those with one cause and one fix share a finding."""

from collections.abc import Collection, Iterator, Mapping

from irlcheck.analysis.claims.predictions import Drift, Prediction
from irlcheck.analysis.claims.scenarios import Extrapolation, Outlook, ProjectionGap
from irlcheck.analysis.claims.transfer import Transfer
from irlcheck.analysis.claims.witnesses import Witness
from irlcheck.model import Model
from irlcheck.report import Finding
from irlcheck.unknown import Unknown
from irlcheck.wording.behaviour import change_text
from irlcheck.wording.figures import range_text
from irlcheck.wording.known import any_of, lines
from irlcheck.wording.phrases import first_findings, listing, number, sentences
from irlcheck.wording.states import pair_list
from irlcheck.wording.witnesses import direction_text, two_rewards

_RESERVATIONS = {
    "weakly identified": Finding(
        "the prediction needs a part of the reward that is only weakly identified today.",
        "`irlcheck shaping` names that part.",
        "Settle the warning from `shaping`.",
        about=frozenset(["shaping"]),
    ),
    "moves an average": Finding(
        "your reward depends on the next state, and was checked only as its mean under today's moves.",
        "Behaviour reveals no more than that mean, which the scenario's moves would change.",
        "Give `features` whose means you restate in the scenario, or a reward of the state and action alone.",
    ),
    "features rejected": Finding(
        "the prediction rests on features that the data reject.",
        "`irlcheck fit` names the states.",
        "Settle the failure of `fit`.",
        about=frozenset(["fit"]),
    ),
}


def scenario_findings(
    model: Model, scenarios: Mapping[str, Outlook], reasons: Mapping[str, Collection[str]]
) -> list[Finding]:
    groups: dict[tuple[str, str], dict[str, Finding]] = {}
    for name in sorted(scenarios, key=lambda name: "not identified" not in reasons[name]):
        for finding in _findings(model, scenarios[name], reasons[name]):
            groups.setdefault((finding.cause, finding.fix), {})[name] = finding
    return first_findings(map(_shared, groups.values()), len(groups))


def _shared(by_scenario: dict[str, Finding]) -> Finding:
    name, first = next(iter(by_scenario.items()))
    witness = first.witness
    if any(other.witness != witness for other in by_scenario.values()):
        witness += f" That is for {name}; the JSON report has the others."
    return first._replace(
        cause=f"{listing(by_scenario)}: {first.cause}", witness=witness, key=("counterfactuals", name)
    )


def _findings(model: Model, outlook: Outlook, reasons: Collection[str]) -> Iterator[Finding]:
    space = model.space
    if isinstance(undecided := outlook.claim_is_open, Unknown):
        yield Finding("its identification could not be decided.", f"The reason: {undecided.reason}.")
    elif isinstance(outlook.witness, Witness):
        yield _open_choices(model, outlook, outlook.witness)
    elif outlook.claim_is_open and isinstance(outlook.drift, Drift):
        yield _open_welfare(model, outlook, outlook.drift)
    yield from (finding for reason, finding in _RESERVATIONS.items() if reason in reasons)
    if "no estimate" in reasons:
        yield _no_estimate(model, outlook)
    if "extrapolates" in reasons and isinstance(outlook.extrapolation, Extrapolation):
        yield Finding(
            f"{outlook.extrapolation.share:.1%} of discounted time is spent on pairs that were never covered.",
            f"Most of all on {pair_list(space, outlook.extrapolation.pairs)}.",
            "Collect data on those pairs, or present the prediction as an extrapolation.",
        )
    if "leans on misfit" in reasons and isinstance(gap := outlook.projection_gap, ProjectionGap):
        yield Finding(
            f"the prediction leans on pairs that the features fit badly: {pair_list(space, gap.pairs)}.",
            f"From the recovered reward to its projection, {change_text(space, gap.change)}.",
            "Add features for those pairs, weight them more, or predict from the recovered reward itself.",
        )
    if "the maps part" in reasons and isinstance(outlook.transfer, Transfer):
        yield _parting(model, outlook.transfer)
    figures = (outlook.no_estimate, outlook.extrapolation, outlook.projection_gap, outlook.transfer)
    if doubts := [each for each in figures if isinstance(each, Unknown)]:
        yield Finding("its fragility could not be decided.", f"The reason: {doubts[0].reason}.")


def _no_estimate(model: Model, outlook: Outlook) -> Finding:
    if model.features:
        return Finding(
            "the prediction needs θ, which the data do not pin down.",
            "`irlcheck information` names the direction.",
            "Settle what `information` reports.",
            about=frozenset(["information"]),
        )
    never_made = pair_list(model.space, outlook.never_chosen)
    return Finding(
        "the prediction needs rewards that have no finite estimate, so it depends on when training stopped.",
        f"The fit improves for ever as a choice that was never made loses its chance: {never_made}.",
        "Collect data in which those choices occur, or tie their rewards to others with `features`.",
    )


def _open_choices(model: Model, outlook: Outlook, witness: Witness) -> Finding:
    if isinstance(witness.change, Unknown):
        outcome = f"in the scenario they differ by more than shaping ({witness.change.reason})"
    else:
        outcome = f"in the scenario, {change_text(model.space, witness.change)}"
    return Finding(
        f"the prediction depends on {direction_text(model, witness.direction)}, which today's behaviour cannot reveal.",
        sentences(
            f"{two_rewards(model, witness.step, witness.thetas)} fit today's behaviour equally; {outcome}.",
            _ranges(model, outlook),
        ),
        _fix(model, outlook, "take the scenario out"),
    )


def _open_welfare(model: Model, outlook: Outlook, drift: Drift) -> Finding:
    return Finding(
        f"choices are identified, but the change in welfare depends on {direction_text(model, drift.direction)}, "
        "which no choice reveals.",
        sentences(
            f"{two_rewards(model, drift.step, drift.thetas)} give the same choices, today and in the scenario; "
            f"their changes in welfare differ by {number(abs(drift.moves_by))}.",
            _ranges(model, outlook),
        ),
        _fix(model, outlook, "take `welfare` out of `claims`"),
    )


def _ranges(model: Model, outlook: Outlook) -> str:
    predicted = outlook.prediction
    if not outlook.is_confined or predicted is None:
        return ""
    if not isinstance(predicted, Prediction):
        return f"The range could not be found: {predicted.reason}."
    changes = [f"welfare changes by {range_text(predicted.welfare)}"]
    if outlook.witness:
        widths = [(each.high or 0) - (each.low or 0) for each in predicted.shares]
        action = len(widths) - 1 if len(widths) == 2 else widths.index(max(widths))
        changes.append(f"the share of {model.space.actions[action]} by {range_text(predicted.shares[action])}")
    found = " (found by search, not proved)" if predicted.searched else ""
    return f"Within the bounds, {' and '.join(changes)}{found}."


def _fix(model: Model, outlook: Outlook, withdraw: str) -> str:
    if outlook.openness is None or model.features is None:
        return f"{_pin_down(model)}. Until then, {withdraw}: no single prediction can be reported."
    names = model.features.names
    first, *others = outlook.openness.repairs
    report = "Give `recovered.theta` to get the range" if outlook.prediction is None else "Report the range"
    if len(first) == len(names):  # a spec with no free parameter is refused
        bound = f"Give `min` and `max` from outside evidence to get a range, or {withdraw}"
        return f"{report if outlook.is_confined else bound}. A single number would owe nothing to behaviour."
    pasted = lines(model, [names[k] for k in first], "fixed")
    fixed = f"set {pasted} under `parameters`, with an outside estimate in place of that arbitrary value"
    if others:
        fixed += f" (knowing {any_of(names, others)} would do too)"
    if not outlook.is_confined:
        return f"To predict, {fixed}; `normalised` will not do. Or give `min` and `max` to get a range, or {withdraw}."
    return f"{report}. For a single number, {fixed}."


def _pin_down(model: Model) -> str:
    """For a table. A sentence without its full stop."""
    if model.rewards.anchor_reward is not None and not model.fully_covered:
        return "Cover the states and actions that are not, or tie their rewards to others with `features`"
    keys = "`anchor_reward` or `features`" if model.rewards.anchor_reward is None else "`features`"
    return (
        f"Pin that part down from outside evidence ({keys}), or by fitting to behaviour under other dynamics too "
        "(`environments`)"
    )


def _parting(model: Model, maps: Transfer) -> Finding:
    return Finding(
        "your rewards agree less here than they do today, so the prediction depends on which one you take.",
        f"From {maps.first} to {maps.second}, {change_text(model.space, maps.change)}; "
        f"today no two differ by more than {number(maps.today, 2)}.",
        "Report the spread between them, or train with the restrictions of the spec until they agree.",
    )
