"""Does this sample pin θ down: does the estimate exist, and how precisely is it known?"""

from irlcheck.analysis import named_features
from irlcheck.analysis.samples.information import Information, information
from irlcheck.model import Model
from irlcheck.model.gate import Gate
from irlcheck.report import Finding, Listing, Words
from irlcheck.thresholds import CONFIDENCE, LOPSIDED, STAND_IN_SHIFT
from irlcheck.unknown import Unknown
from irlcheck.verdict import Check, Verdict
from irlcheck.wording import information as say
from irlcheck.wording.phrases import SEE_EVERY_PAIR, count, first_findings, listing, number, sentences


def judge(facts: Information, gate: Gate) -> Verdict:
    return Verdict(
        fail_if={"no maximum": facts.estimate.is_separated, "no information": len(facts.flat.pivots) > 0},
        warn_if={
            "misleading errors": facts.longest_reach > LOPSIDED,
            "open on one side": facts.estimate.levels_off,
            "on a bound": facts.on_bound.any(),
            "may be shaping": facts.noise_unsettled,
            "rests on unseen moves": facts.stand_ins_move > STAND_IN_SHIFT,
        },
    )


def explain(model: Model, facts: Information, verdict: Verdict) -> Words:
    names = named_features(model).names
    point, cone = facts.estimate.point, facts.estimate.maximum.cone
    rows = [
        (say.quantity_name(names, each), number(each.value), number(each.standard_error, 3), say.interval_text(each))
        for each in facts.quantities
    ]
    sample = count(int(point.likelihood.visits.sum()), "choice")
    words = Words(
        "",
        f"ℓ {'→' if cone else '='} {point.value + 0.0:.3f} on {sample}".replace("-0.000", "0"),
        say.details(names, facts),
        notes=say.notes(names, facts),
        listings=[Listing(("Parameter", "Estimate", "Standard error", f"{CONFIDENCE:.0%} interval"), rows)]
        if rows
        else [],
        charts=say.charts(names, facts),
    )
    if cone and verdict["no maximum"]:
        words.findings.append(say.no_maximum(names, cone))
        words.summary = f"The estimate does not exist: the likelihood keeps rising as {say.limit_text(names, cone)}."
    if verdict["no information"]:
        words.findings.append(say.no_information(names, facts))
        words.summary = sentences(words.summary, words.findings[-1].cause)
    if not verdict.failed:
        words.findings = _reservations(names, facts, verdict)
        words.summary = _summary(names, facts, verdict, sample)
    return words


def _summary(names: tuple[str, ...], facts: Information, verdict: Verdict, sample: str) -> str:
    if cone := facts.estimate.maximum.cone:
        return f"The data leave θ open on one side: the likelihood levels off as {say.limit_text(names, cone)}."
    if verdict["rests on unseen moves"]:
        return f"The estimate depends on where {count(facts.stand_ins, 'pair')} lead, from which no move was seen."
    if verdict["on a bound"]:
        return f"The estimate lies on a bound: {say.bounds_text(names, facts)}."
    if verdict["misleading errors"]:
        lopsided = [say.quantity_name(names, each) for each in facts.quantities if say.is_lopsided(each)]
        return f"The estimate exists, but standard errors understate the doubt about {listing(lopsided)}."
    if not verdict.passed:
        return "The estimate exists, but how precise it is could not be settled."
    if not facts.quantities:
        return "There is nothing to estimate: every direction of θ is shaping."
    what = "every identified combination" if facts.estimate.set_aside.pivots else "every parameter"
    return f"The {sample} give {what} a finite estimate and standard error."


def _reservations(names: tuple[str, ...], facts: Information, verdict: Verdict) -> list[Finding]:
    findings = []
    if cone := facts.estimate.maximum.cone:
        findings.append(
            Finding(
                "That part of θ acts only in states that the panel never reaches, and the choices seen barely feel it.",
                f"For a large t, {say.along(names, cone)} changes ℓ ever less.",
                "Observe choices in those states, or set it from outside evidence.",
                ("data",),
            )
        )
    if verdict["on a bound"]:
        findings.append(
            Finding(
                "The likelihood has no peak inside the bounds, so the bound sets this estimate, and not the data.",
                "Standard errors and the usual tests do not hold at a bound.",
                "Widen the bound if it is only a guess. Otherwise report the interval, or make the parameter `fixed`.",
                ("parameters", next(iter(say.bounds_met(names, facts)))),
            )
        )
    if verdict["rests on unseen moves"]:
        findings.append(
            Finding(
                "The moves that were seen follow no simple rule, so the unseen ones can only be guessed.",
                f"Ruling those pairs out moves the estimate by {number(facts.stand_ins_move, 2)} standard errors.",
                SEE_EVERY_PAIR,
                ("transitions",),
            )
        )
    for each in facts.quantities:
        name = say.quantity_name(names, each)
        if isinstance(each.profile, Unknown):
            findings.append(Finding(f"The standard error of {name} could not be checked: {each.profile.reason}."))
        elif say.is_lopsided(each):
            wald = f"{number(each.value - each.half_width)} to {number(each.value + each.half_width)}"
            findings.append(
                Finding(
                    f"The likelihood is far from quadratic in {name}.",
                    f"Its profile gives {say.interval_text(each)}, where its standard error gives {wald}.",
                    "Report the profile interval, or collect more of the rare choices that inform it.",
                    ("data",),
                )
            )
    if verdict["may be shaping"]:
        cause = "The standard errors assume that the transitions identify θ, which too few repeated moves leave open."
        fix = "Settle the warning from `shaping`."
        findings.append(Finding(cause, fix=fix, key=("transitions",), about=frozenset(["shaping"])))
    return first_findings(findings, len(findings))


CHECK = Check("information", information, judge, explain)
