"""Does behaviour identify β: at which discounts can the reward class produce it?"""

from irlcheck.analysis import Analysis
from irlcheck.analysis.discounts.family import DiscountSet
from irlcheck.analysis.discounts.whole_set import discount_set
from irlcheck.analysis.variants import discount_is_free, discount_name
from irlcheck.model import Model
from irlcheck.model.gate import Gate
from irlcheck.model.parameters import Utility
from irlcheck.report import Finding, Words
from irlcheck.thresholds import CONFIDENCE
from irlcheck.unknown import Unknown
from irlcheck.verdict import Check, Verdict
from irlcheck.wording import discounts as say
from irlcheck.wording.phrases import MORE_DIGITS, MORE_MOVES, SEE_EVERY_PAIR, listing, number


def is_in_question(model: Model) -> bool:
    """Whether a full audit asks: `discount` names a parameter that is not fixed."""
    rewards = model.rewards
    return isinstance(rewards, Utility) and rewards.form.discount in rewards.form.named("free", "normalised")


def judge(facts: DiscountSet, gate: Gate) -> Verdict:
    if facts.from_panel:
        return Verdict(
            fail_if={"nothing excluded": facts.is_whole},
            warn_if={
                "several pieces": len(facts.pieces) > 1,
                "reaches an end": bool(facts.ends_reached),
                "rests on unseen moves": facts.rests_on_unseen_moves,
            },
        )
    several: bool | Unknown = bool(facts.pieces) and facts.estimate is None and not facts.blurred
    if several and facts.unused_environments:
        several = Unknown("the further environments have no behaviour of their own")
    return Verdict(fail_if={"several": several}, warn_if={"none fits": not facts.pieces, "blurred": facts.blurred})


def explain(model: Model, facts: DiscountSet, verdict: Verdict) -> Words:
    summary, finding = (_of_panel if facts.from_panel else _of_exact)(model, facts, verdict)
    if finding and (name := discount_name(model)):
        finding = finding._replace(key=("parameters", name))
    return Words(
        summary,
        say.formal(facts),
        say.details(model, facts),
        [finding] if finding else [],
        say.notes(facts),
        charts=say.charts(facts),
    )


def _of_panel(model: Model, facts: DiscountSet, verdict: Verdict) -> tuple[str, Finding | None]:
    if verdict.failed:
        fix = f"To tell, {MORE_MOVES}. {say.fix(model, 'Or')}" if say.is_mostly_noise(facts) else say.fix(model)
        finding = Finding(say.cause(model, facts), say.witness(model, facts), fix)
        return f"The data exclude no β {say.span(facts.searched)}.", finding
    assert facts.estimate is not None
    found = f"the {CONFIDENCE:.0%} set is {say.pieces(facts)}, and the likeliest is {say.value(facts.estimate, facts)}"
    if verdict["several pieces"]:
        cause = "Discounts that are far apart, each with its own rewards, explain the choices about equally well."
        fix = "Report every piece, or rule some out from outside evidence with the discount's `min` and `max`."
        return f"The data leave separate values of β: {found}.", Finding(cause, say.witness(model, facts), fix)
    if verdict["reaches an end"]:
        end = number(facts.ends_reached[0], 6)
        cause = f"The set stops at {end} only because the search does, so a standard error for β would mislead."
        fix = f"Report the set as a bound. {say.fix(model, 'Or')}"
        return f"The data bound β on one side only: {found}.", Finding(cause, fix=fix)
    if verdict["rests on unseen moves"]:
        cause = "The moves that were seen follow no simple rule, and another guess at the unseen ones gives another β."
        finding = Finding(cause, fix=SEE_EVERY_PAIR)
        return f"The discount depends on moves that were never seen. By one guess, {found}.", finding
    return f"The data bound β on both sides: {found}.", None


def _of_exact(model: Model, facts: DiscountSet, verdict: Verdict) -> tuple[str, Finding | None]:
    behaviour = say.behaviour(facts)
    if verdict.passed:
        assert facts.estimate is not None
        only = f"Of every β {say.span(facts.searched)}, only {say.value(facts.estimate, facts)} gives {behaviour}."
        low, high = facts.pieces[0]
        return only if low == high else f"{only} Its digits allow {say.pieces(facts)}.", None
    if verdict["none fits"]:
        fix = "If it is an estimate, give the panel as `data`, which measures its noise. If not, see `irlcheck span`."
        finding = Finding("Without a panel, noise cannot be told from misfit.", say.nearest(model, facts), fix)
        nearest = number(facts.fits[0].discount)
        return f"No β {say.span(facts.searched)} gives {behaviour} exactly. The nearest is {nearest}.", finding
    if verdict["blurred"]:
        finding = Finding("Values this far apart differ by less than the input's errors.", say.witness(model, facts))
        fix = MORE_DIGITS if facts.source in ("policy", "q") else say.fix(model)
        return f"To within the precision of the input, β may be {say.pieces(facts)}.", finding._replace(fix=fix)
    which = say.every(facts) if facts.is_whole else f"β may be {say.pieces(facts)}"
    finding = Finding(say.cause(model, facts), say.witness(model, facts), say.fix(model, facts=facts))
    if verdict.undecided is not None:
        others = listing(model.problem.environments)
        finding = finding._replace(fix=f"Give {others} a `recovered` policy or `data`, which may rule some out.")
        return f"{which} in the first environment, and no behaviour is given for {others}.", finding
    return f"Behaviour does not identify the discount. {which}.", finding


def excuse(analysis: Analysis) -> str:
    if discount_is_free(analysis.model):
        return ""
    return "The discount is `normalised`, so the spec makes no claim about it."


CHECK = Check("discount", discount_set, judge, explain, excuse)
