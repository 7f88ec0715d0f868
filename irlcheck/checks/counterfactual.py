"""Will a prediction survive the ambiguity that behaviour leaves in the reward?"""

from irlcheck.analysis.claims.scenarios import Outlook, Outlooks, outlooks
from irlcheck.analysis.claims.transfer import Transfer
from irlcheck.model import Model
from irlcheck.model.gate import Gate
from irlcheck.report import Listing, Words
from irlcheck.thresholds import PARTING, POLICY_CHANGE, UNCOVERED_SHARE
from irlcheck.unknown import Truth, Unknown
from irlcheck.verdict import Check, Verdict, class_against_frequencies
from irlcheck.wording import scenario_details
from irlcheck.wording.figures import assumptions
from irlcheck.wording.phrases import count, figure, listing, number
from irlcheck.wording.scenarios import scenario_findings

_ASSUMPTIONS = 10  # that a note lists
_SUMMARIES = {
    "Not identified": "Today's behaviour does not identify the prediction for {}.",
    "Undecided": "Undecided: {}.",
    "Only a range": "Only a range can be predicted for {}.",
    "Fragile": "The prediction for {} is fragile.",
}


def judge(facts: Outlooks, gate: Gate) -> Verdict:
    return Verdict.of_parts({name: _judge_scenario(outlook, gate) for name, outlook in facts.scenarios.items()})


def _judge_scenario(outlook: Outlook, gate: Gate) -> Verdict:
    weakness, shortfall = outlook.weakness, outlook.class_shortfall
    thin = weakness.thin and gate.tolerance.rank is None
    return Verdict(
        fail_if={"not identified": not outlook.is_confined and outlook.claim_is_open},
        warn_if={
            "only a range": outlook.is_confined,
            "weakly identified": weakness.unobserved or weakness.unsettled or thin,
            "no estimate": outlook.no_estimate,
            "features rejected": shortfall is not None and class_against_frequencies(shortfall).failed,
            "extrapolates": outlook.uncovered_share > UNCOVERED_SHARE,
            "leans on misfit": outlook.policy_gap is not None and outlook.policy_gap > POLICY_CHANGE,
            "the maps part": _part(outlook.transfer),
            "moves an average": outlook.moves_an_average,
        },
    )


def _part(maps: Transfer | Unknown | None) -> Truth:
    if not isinstance(maps, Transfer):
        return False if maps is None else maps
    return maps.change.size > max(POLICY_CHANGE, PARTING * maps.today)


def explain(model: Model, facts: Outlooks, verdict: Verdict) -> Words:
    scenarios = facts.scenarios
    freed = facts.basis.analysis.model
    summary = []
    for label, sentence in _SUMMARIES.items():
        if names := [name for name in scenarios if _label(verdict.parts[name]) == label]:
            summary.append(sentence.format(listing(names)))
    identified = sum(outlook.claim_is_open is False for outlook in scenarios.values())
    details = {name: scenario_details.details(freed, name, outlook) for name, outlook in scenarios.items()}
    return Words(
        " ".join(summary) or "Every reward that fits today's behaviour makes the same predictions.",
        f"{identified} of {count(len(scenarios), 'scenario')} identified",
        {"scenarios": details, "assumptions": assumptions(model)},
        scenario_findings(freed, scenarios, {name: part.reasons for name, part in verdict.parts.items()}),
        _notes(model, scenarios, verdict),
        [_listing(scenarios)],
    )


def _label(verdict: Verdict) -> str:
    if verdict.failed:
        return "Not identified"
    if verdict["only a range"]:
        return "Only a range"
    if verdict.undecided is None and verdict.reasons:
        return "Fragile"
    return "" if verdict.passed else "Undecided"


def _listing(scenarios: dict[str, Outlook]) -> Listing:
    def identified(is_open: Truth) -> str:
        return "undecided" if isinstance(is_open, Unknown) else "no" if is_open else "yes"

    def gap(outlook: Outlook) -> float | Unknown | None:
        """From the recovered reward to its projection or, failing that, between the user's own rewards."""
        if outlook.policy_gap is None and isinstance(outlook.transfer, Transfer):
            return outlook.transfer.change.size
        return outlook.policy_gap

    rows = [
        (
            name,
            identified(each.choices_are_open),
            identified(each.welfare_is_open),
            figure(gap(each)),
            figure(each.uncovered_share),
        )
        for name, each in scenarios.items()
    ]
    return Listing(("Scenario", "Choices identified", "Welfare identified", "Policy gap", "Uncovered share"), rows)


def _notes(model: Model, scenarios: dict[str, Outlook], verdict: Verdict) -> list[str]:
    notes = []
    passed = {name: each for name, each in scenarios.items() if verdict.parts[name].passed}
    if passed:
        notes.append(f"A prediction that passes still assumes {listing(assumptions(model), most=_ASSUMPTIONS)}.")
    if unclaimed := [name for name, each in passed.items() if each.welfare_is_open is True]:
        notes.append(f"In {listing(unclaimed)}, choices are identified but the change in welfare is not.")
    if maps := {name: each.transfer for name, each in passed.items() if isinstance(each.transfer, Transfer)}:
        gap = max(each.change.size for each in maps.values())
        today = max(each.today for each in maps.values())
        notes.append(
            f"In {listing(maps)}, your rewards give choice probabilities up to {number(gap, 2)} apart; "
            f"today, up to {number(today, 2)}."
        )
    changing = [name for name in scenarios if model.scenarios[name].rewards is not model.rewards]
    if changing and model.recovered.tables("reward") and scenarios[changing[0]].transfer is None:
        notes.append(f"Your own rewards were not tried in {listing(changing)}, since they cannot follow its features.")
    if any(outlook.from_zero for outlook in scenarios.values()):
        notes.append("With no recovered reward to go by, the policies here start from a reward of 0.")
    return notes


CHECK = Check("counterfactual", outlooks, judge, explain)
