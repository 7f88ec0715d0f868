"""Does the reward class explain the data, and does the user's estimate?"""

from typing import Any

from irlcheck.analysis.samples.goodness import EstimateFit, Goodness, Specification, Standing, goodness
from irlcheck.analysis.samples.resolution import Shortfall
from irlcheck.model import Model
from irlcheck.model.gate import Gate
from irlcheck.model.table import RewardTable
from irlcheck.report import Finding, Listing, Words
from irlcheck.thresholds import SIGNIFICANCE
from irlcheck.unknown import Unknown
from irlcheck.verdict import NO_EVIDENCE, Check, Verdict, class_against_frequencies, one_policy_against_another
from irlcheck.wording.agreements import name_of
from irlcheck.wording.phrases import count, first_findings, listing, number, sentences
from irlcheck.wording.samples import choices_chart, loss_text, p_text, rejected_class, worst_states


def judge(facts: Goodness, gate: Gate) -> Verdict:
    """The two rules for a shortfall are in `verdict.py`, since other checks share them."""
    parts: dict[Any, Verdict] = {each.key: _judge_estimate(each) for each in facts.estimates}
    parts["class"] = Verdict(warn_if={NO_EVIDENCE: not facts.estimates})
    if facts.class_shortfall is not None:
        parts["class"] = class_against_frequencies(facts.class_shortfall)
    return Verdict.of_parts(parts)


def _judge_estimate(estimate: EstimateFit) -> Verdict:
    if estimate.standing is None:
        return Verdict(fail_if={"implies no behaviour": estimate.diverges})
    standing = estimate.standing
    return one_policy_against_another(standing if isinstance(standing, Unknown) else standing.shortfall)


def explain(model: Model, facts: Goodness, verdict: Verdict) -> Words:
    ranked = sorted(facts.estimates, key=lambda each: (-verdict.parts[each.key].status.concern, -_loss(each)))
    faulty = [each for each in ranked if not verdict.parts[each.key].passed]
    # Values from one fit share their fault, so the worst of each kind stands for the rest.
    kinds = {type(each.standing): each for each in reversed(faulty)}
    findings = [_estimate_finding(model, facts, each) for each in reversed(kinds.values())]
    if not verdict.parts["class"].passed:
        findings.insert(0, _class_finding(model, facts))
    words = Words(
        _summary(facts, verdict, faulty, findings),
        _formal(facts, ranked),
        _details(facts, ranked),
        first_findings(findings, len(findings)),
        listings=[Listing(("Compared", "ℓ", "Test", "Loss"), _rows(facts))],
    )
    tested = facts.specification
    if isinstance(tested, Specification):
        words.charts.append(choices_chart("Choices against the best θ", model, tested.policy))
        if tested.shortfall is None and facts.estimates:
            words.notes.append(_NO_POWER)
    if ranked and isinstance(standing := ranked[0].standing, Standing):
        words.charts.append(choices_chart(f"Choices against {_name(ranked[0])}", model, standing.policy))
    return words


_RETRAIN = "Train to convergence, and check the sign, the scale, the discount and the order of states and actions"
_NO_POWER = (
    "The frequencies have no power to test the features: states repeat too little, or the parameters could fit any."
)


def _name(estimate: EstimateFit) -> str:
    return "the mix of `segments`" if estimate.key == ("segments",) else name_of(estimate.key)


def _loss(estimate: EstimateFit) -> float:
    return estimate.standing.shortfall.loss if isinstance(estimate.standing, Standing) else 0.0


def _is_measurably_worse(estimate: EstimateFit) -> bool:
    return isinstance(estimate.standing, Standing) and estimate.standing.shortfall.p_value < SIGNIFICANCE


def _summary(facts: Goodness, verdict: Verdict, faulty: list[EstimateFit], findings: list[Finding]) -> str:
    of_class = "" if verdict.parts["class"].passed else findings[0].cause
    if divergent := [_name(each) for each in faulty if each.standing is None]:
        return sentences(of_class, f"No behaviour follows from {listing(divergent)}: the value diverges at discount 1.")
    if poor := [each for each in faulty if isinstance(each.standing, Standing)]:
        failed = [each for each in poor if verdict.parts[each.key].failed]
        names, worse = listing(map(_name, failed or poor)), "much worse" if failed else "somewhat worse"
        return sentences(of_class, f"The estimate ({names}) explains the data {worse} than {_best(facts)}.")
    if faulty:
        return sentences(of_class, f"The fit of {listing(map(_name, faulty))} could not be decided.")
    given = listing(map(_name, facts.estimates))
    explained = f"The estimate ({given}) explains the data about as well as {_best(facts)}."
    if behind := listing(_name(each) for each in facts.estimates if _is_measurably_worse(each)):
        explained = f"The estimate ({behind}) explains the data measurably worse than {_best(facts)}, but loses little."
    if not of_class and facts.class_shortfall is not None:
        of_class = "The data do not reject the form of the reward."
    return sentences(of_class, explained if facts.estimates else "")


def _formal(facts: Goodness, ranked: list[EstimateFit]) -> str:
    parts = []
    if isinstance(shortfall := facts.class_shortfall, Shortfall):
        parts.append(f"features: {p_text(shortfall)}")
    if ranked and isinstance(standing := ranked[0].standing, Standing):
        parts.append(f"estimate: {p_text(standing.shortfall)}, loss {number(standing.shortfall.loss, 2)}")
    elif ranked:
        parts.append("estimate: V = ∞" if standing is None else "estimate: undecided")
    return "; ".join(parts) or "no test"


def _figures(estimate: EstimateFit | None) -> dict[str, Any]:
    standing = estimate.standing if estimate else None
    if not isinstance(standing, Standing):
        return dict.fromkeys(("log_likelihood", "best_log_likelihood", "p_value", "loss"), standing)
    likelihoods = {"log_likelihood": standing.log_likelihood, "best_log_likelihood": standing.best_log_likelihood}
    return likelihoods | standing.shortfall._asdict()


def _details(facts: Goodness, ranked: list[EstimateFit]) -> dict[str, Any]:
    details = _figures(ranked[0] if ranked else None)
    tested, shortfall = facts.specification, facts.class_shortfall
    if isinstance(tested, Specification) and not ranked:
        details["best_log_likelihood"] = tested.log_likelihood
    return details | {
        "specification_p_value": shortfall.p_value if isinstance(shortfall, Shortfall) else shortfall,
        "specification_loss": shortfall.loss if isinstance(shortfall, Shortfall) else shortfall,
        "deviance": tested.deviance if isinstance(tested, Specification) else tested,
        "estimates": [{"key": list(each.key), "diverges": each.diverges, **_figures(each)} for each in facts.estimates],
    }


def _rows(facts: Goodness) -> list[tuple[str, ...]]:
    def row(compared: str, log_likelihood: float, shortfall: Shortfall | None) -> tuple[str, ...]:
        test = (p_text(shortfall), number(shortfall.loss, 2)) if shortfall else ("no power", "-")
        return compared, f"{log_likelihood:.3f}", *test

    rows = []
    if isinstance(tested := facts.specification, Specification):
        rows.append(row("the best θ, with the frequencies", tested.log_likelihood, tested.shortfall))
    for each in facts.estimates:
        if isinstance(standing := each.standing, Standing):
            rows.append(row(f"{_name(each)}, with {_best(facts)}", standing.log_likelihood, standing.shortfall))
    return rows


def _best(facts: Goodness) -> str:
    return "the frequencies" if facts.specification is None else "the best θ"


def _class_finding(model: Model, facts: Goodness) -> Finding:
    tested = facts.specification
    if isinstance(tested, Unknown):
        return Finding(f"The features could not be tested: {tested.reason}.", key=("features",))
    if tested is None or tested.shortfall is None:
        return Finding(
            _NO_POWER, fix="Give your estimate in `recovered`, to hold it against the best θ.", key=("data",)
        )
    return rejected_class(model, tested.policy, tested.shortfall)


def _estimate_finding(model: Model, facts: Goodness, estimate: EstimateFit) -> Finding:
    name, standing = _name(estimate), estimate.standing
    if standing is None:
        return Finding(
            f"Under {name} a loop pays more than ending, so its soft value is infinite.",
            "An agent with this reward would wander for ever.",
            "Keep the estimate where every loop costs more than its randomness is worth, or discount the future.",
            estimate.key,
        )
    if isinstance(standing, Unknown):
        return Finding(f"The fit of {name} is unknown: {standing.reason}.", key=estimate.key)
    gap = (
        f"Under {name} the log-likelihood is {standing.log_likelihood:.1f}, against {standing.best_log_likelihood:.1f}"
    )
    ruled_out = int(((model.counts > 0) & (standing.policy == 0) & model.problem.available).sum())
    how = f"it rules out {count(ruled_out, 'observed pair')}" if ruled_out else loss_text(standing.shortfall)
    return Finding(
        f"{gap} under {_best(facts)}: {how}.",
        worst_states(model, standing.policy),
        f"{_RETRAIN}{_if_converged(model)}.",
        estimate.key,
    )


def _if_converged(model: Model) -> str:
    """The frequencies know no restriction, so the best reward of a restricted table can fall short of them too."""
    table = model.rewards
    if isinstance(table, RewardTable) and (table.state_only or table.depends_on):
        key = "depends_on" if table.depends_on else "state_only"
        return f"; if that is not the cause, `{key}` is too narrow for these data"
    return "; train on the data of every environment" if model.parts else ""


CHECK = Check("fit", goodness, judge, explain)
