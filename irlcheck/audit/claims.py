"""The table of what can be reported, which ends a full audit. It gives no number that a check has refuted."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from irlcheck.analysis import Analysis, named_features
from irlcheck.analysis.claims.ambiguity import ranges
from irlcheck.analysis.claims.basis import OPEN_FIGURE, Figure, basis
from irlcheck.analysis.claims.parameters import Identified, parameter_claims
from irlcheck.analysis.claims.predictions import Openness, Prediction
from irlcheck.analysis.claims.scenarios import Outlook, outlooks
from irlcheck.analysis.discounts.whole_set import discount_set
from irlcheck.analysis.identifiability.identification import identification
from irlcheck.analysis.samples.table_sample import lacks_an_estimate, panel_estimate
from irlcheck.analysis.variants import discount_is_free, discount_name, normalised_values
from irlcheck.checks import counterfactual, discount
from irlcheck.model import Model
from irlcheck.report import Claim, Result, Status
from irlcheck.unknown import Truth, Unknown
from irlcheck.wording.figures import ESTIMATES, assumptions, bounds_text, range_text
from irlcheck.wording.parameters import identified_text
from irlcheck.wording.phrases import listing, number

_OF_THE_ESTIMATE = ("coverage", "fit", "span", "compare", "discount")  # whose failure leaves no value to report
_DOUBTS = {
    "weakly identified": "a part of the reward that is only weakly identified",
    "no estimate": "an estimate that does not exist",
    "the maps part": "which reward is taken",
    "moves an average": "how the reward depends on the next state",
}
_LOCAL = "identification near these values, which is all that was shown"
_SEARCHED = "a search, not a proof"
_ROUGH = "what the estimated transitions show to be shaping, whose noise no interval allows for"
_ONE_SIDED = "other data, since these bound it on one side at most"
_OUTSIDE = "your own estimate, which lies outside the interval of maximum likelihood"
_CAVEATS = {"extrapolates": "pairs that were never covered", "leans on misfit": "pairs that the features fit badly"}


def what_can_be_reported(analysis: Analysis, results: list[Result]) -> tuple[list[Claim], list[str]]:
    """The rows, and the assumptions that all of them share."""
    model = analysis.model
    claims = _of_parameters(analysis) if model.features else _of_the_table(analysis)
    claims += _of_scenarios(analysis)
    if not claims:
        return [], []
    statuses = {result.id: result.status for result in results}
    if not discount_is_free(model) or _spans_the_discounts(analysis, claims):
        statuses.pop("discount", None)  # nothing here rests on estimating it
    else:
        claims = [_of_the_discount(analysis, each) if each.subject == discount_name(model) else each for each in claims]
    if refuting := [f"`{name}`" for name in _OF_THE_ESTIMATE if statuses.get(name) == Status.FAIL]:
        claims = [_withheld(claim, f"an estimate that fails {listing(refuting)}") for claim in claims]
    claims = list(map(_marked_if_outside, claims))
    shared = assumptions(model)
    if not model.problem.has_dynamics:
        shared.append("the contrasts alone, since shaping was not checked")
    if any(claim.low is not None or claim.high is not None for claim in claims):
        shared += _estimate(analysis, claims)
    if model.parts and model.scenarios:
        shared.append(f"that each outcome is the mean over {listing(model.parts)}")
    if warned := [f"`{name}`" for name in (*_OF_THE_ESTIMATE, "information") if statuses.get(name) == Status.WARN]:
        shared.append(f"that the warning from {listing(warned)} is harmless")
    return claims, shared


def _estimate(analysis: Analysis, claims: list[Claim]) -> list[str]:
    source = basis(analysis).source
    recovered = analysis.model.recovered
    named = [ESTIMATES[source]] if source else []
    if source == "table" and recovered.rewards and "reward" not in recovered.values:
        named = [f"the map {next(iter(recovered.rewards))}"]
    if all(claim.interval is None for claim in claims):
        return named
    if source not in ("likelihood", None):
        return [*named, "the intervals of maximum likelihood"]
    likeliest = panel_estimate(analysis).point.value
    return [f"{ESTIMATES['likelihood']} (log-likelihood {likeliest:.2f})", "independent choices"]


def _withheld(claim: Claim, reason: str) -> Claim:
    if claim.standing in ("not identified", "undecided"):
        return claim
    return Claim(claim.subject, "undecided", rests_on=(reason,), scenario=claim.scenario)


def _marked_if_outside(claim: Claim) -> Claim:
    if claim.interval is None:
        return claim
    low, high = claim.interval
    below = claim.low is not None and low is not None and claim.low < low
    above = claim.high is not None and high is not None and claim.high > high
    return claim._replace(rests_on=(*claim.rests_on, _OUTSIDE)) if below or above else claim


def _claim(subject: str, standing: Literal["identified", "range"], figure: Figure | None, *rests_on: str) -> Claim:
    low, high, errors, interval = figure or OPEN_FIGURE
    error = errors[0] if standing == "identified" else None
    return Claim(subject, standing, low, high, error, interval, rests_on)


def _of_parameters(analysis: Analysis) -> list[Claim]:
    names = named_features(analysis.model).names
    found = analysis.attempt(parameter_claims)
    if isinstance(found, Unknown):
        return [Claim(name, "undecided") for name in names]
    claims = [_identified(analysis, names, each) for each in found.identified]
    searched = () if named_features(analysis.model).is_linear else (_SEARCHED,)
    bounds = bounds_text(analysis.model, found.open)
    claims += [_not_identified(name, figure, bounds, *searched) for name, figure in found.open.items()]
    return claims + [Claim(name, "undecided", rests_on=("dynamics, which are not given",)) for name in found.unchecked]


def _not_identified(name: str, figure: Figure | Unknown | None, *rests_on: str) -> Claim:
    if isinstance(figure, Unknown):
        return Claim(name, "undecided", rests_on=(_not_found(figure),))
    return Claim(name, "not identified") if figure is None else _claim(name, "range", figure, *rests_on)


def _not_found(unknown: Unknown) -> str:
    return f"a figure that could not be found ({unknown.reason})"


def _identified(analysis: Analysis, names: tuple[str, ...], row: Identified) -> Claim:
    model = analysis.model
    subject = identified_text((*names, *normalised_values(model.rewards)), row.combination)
    if row.doubtful:
        return Claim(subject, "undecided", rests_on=("a margin that may be rounding or noise",))
    if row.unestimated:
        return Claim(subject, "undecided", rests_on=(_ONE_SIDED,))
    rests_on = [text for text, applies in ((_LOCAL, row.local), (_ROUGH, row.rough)) if applies]
    if row.normalised:
        held = (f"{name} = {number(normalised_values(model.rewards)[name])}" for name in row.normalised)
        rests_on.append(f"the normalisation {listing(held)}{_otherwise(analysis, names, row)}")
    return _claim(subject, "identified", row.figure, *rests_on)


def _otherwise(analysis: Analysis, names: tuple[str, ...], row: Identified) -> str:
    first, *others = np.flatnonzero(row.combination.weights).tolist()
    found = analysis.attempt(ranges, normalised_free=True)
    figure = OPEN_FIGURE if others or isinstance(found, Unknown) else found.get(names[first], OPEN_FIGURE)
    return f" (without it, {names[first]} is {range_text(figure)})" if figure.is_a_range else ""


def _spans_the_discounts(analysis: Analysis, claims: list[Claim]) -> bool:
    """Whether the rows already allow for every discount that fits: they leave it open, and those form one interval."""
    found = analysis.attempt(discount_set)
    is_open = any(each.subject == discount_name(analysis.model) and each.standing == "range" for each in claims)
    return is_open and not isinstance(found, Unknown) and len(found.pieces) == 1


def _of_the_discount(analysis: Analysis, local: Claim) -> Claim:
    """The whole set of discounts that fit takes the place of what the derivatives say."""
    found = analysis.attempt(discount_set)
    if isinstance(found, Unknown):
        return Claim(local.subject, "undecided")
    if discount.judge(found, analysis.model.gate).failed:
        return Claim(local.subject, "not identified")
    rests_on = tuple(each for each in local.rests_on if each != _LOCAL and local.standing == "identified")
    if not found.from_panel:
        return local._replace(rests_on=rests_on) if found.estimate is not None else Claim(local.subject, "undecided")
    value = found.estimate if local.low is None else local.low
    error = None if found.ends_reached or len(found.pieces) > 1 else local.standard_error
    return Claim(local.subject, "identified", value, value, error, (found.pieces[0][0], found.pieces[-1][1]), rests_on)


def _of_the_table(analysis: Analysis) -> list[Claim]:
    found = analysis.attempt(identification)
    if isinstance(found, Unknown):
        return [] if found.needs else [Claim("the reward", "undecided")]
    if found.free.dimensions:
        return [Claim("the reward", "not identified")]
    subject = "the reward, up to a constant" if found.invisible else "the reward"
    if any(found.weakness):
        return [Claim(subject, "undecided")]
    if analysis.attempt(lacks_an_estimate) is True:
        return [Claim(subject, "undecided", rests_on=(_ONE_SIDED,))]
    return [Claim(subject, "identified")]


def _of_scenarios(analysis: Analysis) -> list[Claim]:
    model = analysis.model
    found = analysis.attempt(outlooks)
    if isinstance(found, Unknown):
        return [Claim("choices", "undecided", scenario=name) for name in model.scenarios]
    verdicts = counterfactual.judge(found, model.gate).parts
    bounds = bounds_text(model, found.open_parameters)
    return [
        _qualified(claim, outlook, verdicts[name].reasons, bounds)._replace(scenario=name)
        for name, outlook in found.scenarios.items()
        for claim in _outcomes(model, outlook)
    ]


def _qualified(claim: Claim, outlook: Outlook, reasons: set[str], bounds: str) -> Claim:
    """An outcome with what it rests on, or withheld."""
    predicted = outlook.prediction
    if doubt := next((text for reason, text in _DOUBTS.items() if reason in reasons), None):
        return _withheld(claim, doubt)
    if isinstance(predicted, Unknown):
        return _withheld(claim, _not_found(predicted))
    if claim.standing not in ("identified", "range"):
        return claim
    rests_on = [_LOCAL] if outlook.local else []
    if claim.standing == "range":
        rests_on = [bounds, _SEARCHED] if predicted and predicted.searched else [bounds]
    rests_on += [text for reason, text in _CAVEATS.items() if reason in reasons]
    if predicted and predicted.without_errors is not None:
        rests_on.append(f"a sample whose error could not be measured ({predicted.without_errors.reason})")
    return claim._replace(rests_on=tuple(rests_on))


def _outcomes(model: Model, outlook: Outlook) -> Iterator[Claim]:
    """Of two shares one is enough, since they add up to 1."""
    predicted = outlook.prediction if isinstance(outlook.prediction, Prediction) else None
    if predicted and all(each.low is not None for each in predicted.shares):
        shares = list(zip(model.space.actions, predicted.shares, strict=True))
        for action, figure in shares[1:] if len(shares) == 2 else shares:
            yield _outcome(f"share of {action}", outlook.choices_are_open, outlook.open_choices, figure)
    else:
        yield _outcome("choices", outlook.choices_are_open, outlook.open_choices, None)
    welfare = predicted.welfare if predicted else None
    yield _outcome("welfare change", outlook.welfare_is_open, outlook.open_welfare, welfare)


def _outcome(subject: str, is_open: Truth, openness: Openness | Unknown | None, figure: Figure | None) -> Claim:
    if isinstance(is_open, Unknown):
        return Claim(subject, "undecided")
    if not is_open:
        return _claim(subject, "identified", figure)
    if (isinstance(openness, Openness) and openness.confined) or (figure and figure.is_a_range):
        return _claim(subject, "range", figure)
    return Claim(subject, "not identified")
