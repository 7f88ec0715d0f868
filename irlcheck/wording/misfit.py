"""How the features fit the recovered values."""

from typing import Any

import numpy as np

from irlcheck.analysis import named_features
from irlcheck.analysis.behaviour import size_of, zero_probabilities
from irlcheck.analysis.recovered.approximations import Approximation
from irlcheck.analysis.recovered.linear_fit import LinearFit
from irlcheck.analysis.recovered.misfit import Misfit, PanelFit
from irlcheck.analysis.recovered.readings import Reading
from irlcheck.arrays import largest
from irlcheck.model import Model
from irlcheck.report import Chart, Finding, Listing, Scatter, Status, Words
from irlcheck.thresholds import EXACT_RESIDUAL
from irlcheck.unknown import Unknown
from irlcheck.wording.behaviour import change_text, zero_probability_notes
from irlcheck.wording.parameters import by_name, estimate_text, theta_text
from irlcheck.wording.phrases import LISTED, MORE_DIGITS, count, listing, number, sentences
from irlcheck.wording.samples import loss_text, p_text, rejected_class
from irlcheck.wording.states import pair_chart, pair_entry, pair_list

_ADD_A_FEATURE = "Add a feature that follows the residuals, or report the parameters as only a best fit."


def misfit_words(model: Model, facts: Misfit, status: Status, levels_at_fault: bool) -> Words:
    """`levels_at_fault`: a reward's contrasts fit, and it is the rest of it that does not."""
    found, main = facts.fit, facts.fit.main
    what = _subject(found)
    plain = status == Status.PASS or levels_at_fault or facts.in_panel is not None
    reading = Reading() if plain or isinstance(facts.reading, Unknown) else facts.reading
    details = _details(model, facts, reading)
    words = Words(
        f"The features reproduce the {what}.",
        _formal(found),
        details,
        notes=zero_probability_notes(model),
        listings=[Listing(("Parameter", "Fitted θ"), [(k, estimate_text(v)) for k, v in details["theta"].items()])],
        charts=_charts(model, found),
    )
    if facts.in_panel:
        _say_what_the_panel_shows(words, model, found, facts.in_panel, status)
    elif status != Status.PASS:
        _say_what_is_wrong(words, model, facts, reading, levels_at_fault)
    elif main.test and main.test.p_value is not None and main.relative:
        words.summary = f"The features reproduce the {what} within sampling error."
    if not found.freedom and not facts.in_panel:
        words.notes.append(no_freedom(found))
    if (
        isinstance(facts.change, Unknown)
        and not facts.in_panel
        and (status != Status.PASS or model.problem.discount == 1)
    ):
        words.notes.append(f"{change_text(model.space, facts.change)}.")
    return words


def no_freedom(found: LinearFit) -> str:
    return f"No degree of freedom is left, so any {_subject(found)} would fit: this is no evidence for the features."


def unmatched_penalties(model: Model, found: LinearFit) -> Finding:
    assert found.unmatched is not None
    pairs = count(len(found.unmatched), "pair")
    cause = f"A huge penalty on {pairs} is in only one of the {_subject(found)} and the fit."
    if found.undone:
        cause = f"The parameters that fit the other pairs undo the huge penalty that the features put on {pairs}."
    return Finding(
        cause,
        f"See {pair_list(model.space, found.unmatched)}.",
        "If those actions cannot be taken, say so with `available`.",
        ("recovered", found.source),
    )


def _say_what_is_wrong(words: Words, model: Model, facts: Misfit, reading: Reading, levels_at_fault: bool) -> None:
    found = facts.fit
    what, residual = _subject(found), number(found.main.relative, 2)
    if isinstance(facts.printed_theta, np.ndarray):
        words.summary = f"The features reproduce the {what} only to the few digits that the input was printed to."
        witness = f"Within those digits they fit, with {theta_text(words.details['theta'])}."
        words.findings = [Finding(words.summary, witness, MORE_DIGITS, ("recovered", found.source))]
    elif levels_at_fault:
        words.findings = [_unexplained_levels(model, facts)]
        words.summary = words.findings[0].cause
    else:
        misread = _misread(model, found, reading)
        words.findings = [misread or _no_theta_fits(model, facts)]
        effect = _effect(model, facts, "under the best fit") if not misread else ""
        summary = f"The features do not reproduce the {what}: {effect or f'the relative residual is {residual}.'}"
        words.summary = sentences(summary, misread.cause if misread else "")


def _say_what_the_panel_shows(words: Words, model: Model, found: LinearFit, panel: PanelFit, status: Status) -> None:
    what, shortfall = _subject(found), panel.shortfall
    if isinstance(shortfall, Unknown):
        words.summary = f"Could not be decided: {shortfall.reason}."
        words.findings = [Finding(words.summary, key=("recovered", found.source))]
        return
    words.formal = f"in the panel, {p_text(shortfall)} and loss {number(shortfall.loss, 2)}"
    if status == Status.PASS:
        words.summary = f"The features reproduce the {what} as closely as the panel can tell."
    elif panel.policy is not None:
        words.findings = [rejected_class(model, panel.policy, shortfall)]
        words.summary = words.findings[0].cause
    else:
        words.summary = (
            f"The features do not reproduce the {what}: their behaviour differs, and {loss_text(shortfall)}."
        )
        witness = (
            f"The closest fit has {theta_text(words.details['theta'])}. {_misses(model, found.levels or found.main)}"
        )
        words.findings = [Finding(_no_values(model, found), witness, _ADD_A_FEATURE, ("recovered", found.source))]


def _no_values(model: Model, found: LinearFit) -> str:
    meaning = " (the differences in reward between actions)" if found.source == "contrasts" else ""
    return f"No value of {listing(named_features(model).names)} reproduces the {_subject(found)}{meaning}."


def _misses(model: Model, fitted: Approximation) -> str:
    residual = fitted.fit.residual
    where = (f"{number(residual[at], 3)} at {model.space.describe(fitted.pairs[at])}" for at in largest(residual, 2))
    return f"Its largest residuals are {listing(where)}."


def _subject(found: LinearFit) -> str:
    return "action values" if found.source == "q" else found.source


def _theta(model: Model, fitted: Approximation) -> dict[str, float | None]:
    return by_name(named_features(model).names, fitted.fit.theta, fitted.fit.unidentified)


def _details(model: Model, facts: Misfit, reading: Reading) -> dict[str, Any]:
    found, main = facts.fit, facts.fit.main
    shaped = found.shaped or reading.as_reward
    closest = facts.in_panel or found
    theta = facts.printed_theta if isinstance(facts.printed_theta, np.ndarray) else closest.theta
    worst = largest(main.fit.residual, LISTED).tolist() if main.relative else []
    return {
        "source": found.source,
        "relative_residual": main.relative,
        "theta": by_name(named_features(model).names, theta, closest.unidentified),
        "worst": [pair_entry(model.space, main.pairs[at], residual=main.fit.residual[at]) for at in worst],
        "degrees_of_freedom": main.freedom,
        "p_value": facts.p_value,
        "max_policy_change": size_of(facts.change),
        "up_to_shaping": shaped and {"relative_residual": shaped.relative, "theta": _theta(model, shaped)},
        "diagnosis": reading.name,
        "infinite_contrasts": len(zero_probabilities(model)) if found.source in ("policy", "q") else 0,
    }


def _formal(found: LinearFit) -> str:
    main = found.main
    equation = "‖Cr − Zθ‖/‖Cr‖" if found.source in ("policy", "q") else "‖y − Xθ‖/‖y‖"
    parts = [f"{equation} = {number(main.relative, 2)}"]
    if found.source == "reward" and found.shaped:
        parts.append(f"{number(found.shaped.relative, 2)} up to shaping")
    if main.test and main.test.p_value is not None:
        parts.append(f"p = {number(main.test.p_value, 2)}")
    return "; ".join([*parts, count(main.freedom, "degree of freedom", "degrees of freedom")])


def _charts(model: Model, found: LinearFit) -> list[Chart]:
    main, space = found.main, model.space
    title = f"Recovered against fitted {_subject(found)}"
    charts: list[Chart] = [Scatter(title, main.target - main.fit.residual, main.target)]
    if main.relative:
        fitted = np.zeros(space.shape, dtype=bool)
        fitted.ravel()[main.pairs] = True
        charts.append(pair_chart("Residuals", space, main.on_grid(space.shape), fitted, "signed"))
    return charts


def _misread(model: Model, found: LinearFit, reading: Reading) -> Finding | None:
    """The values are another quantity than their key says."""
    key = ("recovered", found.source)
    theta = theta_text(_theta(model, reading.fit)) if reading.fit else ""
    as_policy = "Give the choice probabilities as `policy`, which accounts for the future, or invert them first."
    match reading.name, found.source:
        case "advantage", _:
            cause = "The reward looks like an advantage (log π), not a flow reward."
            fits = f"Read as a policy it fits, with {theta}." if theta else ""
            return Finding(cause, sentences("Its exponentials sum to 1 in every state.", fits), as_policy, key)
        case "log-odds", _:
            cause = "The values look like log-odds or Q values, which include the future, not like flow rewards."
            return Finding(cause, f"Read as log-odds they fit, with {theta}.", as_policy, key)
        case "normalisation", "contrasts":
            cause = "They were recovered under a normalisation of the anchor's reward that the features contradict."
            fix = (
                "Report those values, and recover the contrasts from an anchor whose reward the features make constant."
            )
        case "normalisation", _:
            cause = "It is the features' reward plus shaping."
            fix = "Report those values, not a regression of this reward."
        case _:
            return None
    return Finding(cause, f"Up to shaping the features fit, with {theta}.", fix, key)


def _effect(model: Model, facts: Misfit, lead: str) -> str:
    if isinstance(facts.change, Unknown) or not facts.change.size:
        return ""
    return f"{lead}, {change_text(model.space, facts.change)}."


def _no_theta_fits(model: Model, facts: Misfit) -> Finding:
    found, main = facts.fit, facts.fit.main
    cause = _no_values(model, found)
    witness = f"The best fit has {theta_text(_theta(model, main))}. {_misses(model, main)}"
    fix = _ADD_A_FEATURE
    if main.test:
        witness += f" χ² = {number(main.test.statistic)} on {count(main.test.freedom, 'degree')} of freedom."
        if main.test.independent:
            fix += " Contrasts that share an anchor are correlated; `covariance` gives a proper test."
    elif model.evidence.panel is None:
        errors = "`standard_errors` or `covariance`, or " if found.source in ("contrasts", "reward") else ""
        fix += (
            f" If the misfit is sampling noise, give the panel as `data`, {errors or 'or '}`tolerance: {{span: ...}}`."
        )
    return Finding(cause, witness, fix, ("recovered", found.source))


def _unexplained_levels(model: Model, facts: Misfit) -> Finding:
    shaped = facts.fit.shaped
    assert shaped is not None
    if shaped.relative > EXACT_RESIDUAL:
        witness = f"Up to shaping, the relative residual is {number(shaped.relative, 2)}."
    else:
        witness = f"Behaviour under it gives {theta_text(_theta(model, shaped))}, and its contrasts give other values."
    return Finding(
        "The contrasts fit, but the reward also holds a state term that the features lack and that changes behaviour.",
        sentences(witness, _effect(model, facts, "Without that term")),
        "Add the state term as a feature, and declare it `state_only`.",
        ("recovered", "reward"),
    )
