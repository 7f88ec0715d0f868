"""The three questions, and the terms and symbols of a report in words for both fields. It imports nothing heavy."""

import re
from typing import NamedTuple

QUESTIONS = {
    "Could any data identify the reward?": ("rank", "state-only", "decomposability", "shaping", "discount"),
    "Do these data, and this estimate, identify it?": ("coverage", "information", "fit", "span", "compare", "method"),
    "What may be claimed from it?": ("counterfactual",),
}


class Term(NamedTuple):
    meaning: str
    pattern: str  # finds it in a text
    also: tuple[str, ...] = ()  # other names under which it is looked up
    jargon: bool = False  # likely to be new to readers of one field, or to mislead them


TERMS = {
    "reward": Term(
        "r(s, a), the flow utility: what action a pays in state s in one period, without the future or the shock.",
        r"\brewards?\b",
        ("utility", "flow utility"),
    ),
    "pair": Term("A state together with an action.", r"\bpairs?\b"),
    "covered": Term("A pair is covered if behaviour is observed there. Only those count as evidence.", r"covered\b"),
    "policy": Term(
        "π(a|s), the probability of each action in each state: the conditional choice probabilities.",
        r"\bpolic(y|ies)\b|π",
        ("ccp", "pi", "π"),
    ),
    "θ": Term("The free parameters of the reward.", "θ", ("theta", "parameter")),
    "feature": Term(
        "φ(s, a), what a parameter multiplies in the reward: a regressor. With `utility`, it is the derivative by "
        "that parameter. Φ has a column for each feature and a row for each pair.",
        r"\bfeatures?\b|[φΦ]",
        ("phi", "φ", "regressor"),
    ),
    "β": Term("The discount factor.", "β", ("beta",)),
    "τ": Term("The scale of the logit shocks, or temperature.", "τ", ("tau", "temperature")),
    "anchor": Term(
        "The reference action of a state, from which the others are measured. Choosing one assumes nothing; stating "
        "its reward, in `anchor_reward`, does.",
        r"\banchor",
        ("reference action",),
        jargon=True,
    ),
    "contrast": Term(
        "r(s, a) − r(s, anchor): how much more an action pays than the reference action, in this period alone. It is "
        "not the log-odds of the two, which also hold the future.",
        r"\bcontrast",
        jargon=True,
    ),
    "Δφ": Term(
        "φ(s, a) − φ(s, anchor): how a feature differs between an action and the reference.",
        "Δφ",
        ("d.phi",),
        jargon=True,
    ),
    "X": Term(
        "The regressors of the contrasts, with a row Δφ for each covered pair. The contrasts y should equal Xθ, so at "
        "full rank they determine θ.",
        r"\bX(\b|θ)",
        ("y",),
        jargon=True,
    ),
    "shaping": Term(
        "A change to a reward that only moves payments in time. Give each state any value h, and pay each move the "
        "discounted h that it expects to reach, less the h that it leaves: βPh − h, where P holds the transitions. "
        "Over a lifetime these cancel whatever is chosen, so no choice changes and no data can reveal them. This is "
        "why a dynamic choice model is not identified without restrictions.",
        r"\bshaping\b",
        ("pure shaping",),
        jargon=True,
    ),
    "potential": Term(
        "The h of shaping: a number for each state, 0 where it is terminal.", r"\bpotential", ("h",), jargon=True
    ),
    "C": Term(
        "Removes shaping: Cr is what is left of a reward r after its least-squares fit by βPh − h.",
        "‖C|CΦ",
        jargon=True,
    ),
    "Z": Term(
        "CΦ: the features with shaping removed. Two values of θ give the same choices exactly when they give the same "
        "Zθ, so at full rank behaviour identifies θ.",
        r"\bZ(\b|θ)",
        jargon=True,
    ),
    "margin": Term(
        "How far a matrix is from losing rank, with each feature scaled to length 1. Near 0, θ is barely identified.",
        r"\bmargin\b",
        jargon=True,
    ),
    "free dimension": Term(
        "One way in which the reward can change while no choice does.", r"\bfree dimension", jargon=True
    ),
    "linked class": Term(
        "States whose rewards choices weigh against each other. Two are linked if one move from some state can reach "
        "either.",
        r"\blinked class",
        jargon=True,
    ),
    "ℓ": Term("The log-likelihood of the observed choices.", "ℓ", ("log-likelihood",)),
    "best θ": Term("The maximum-likelihood estimate, which irlcheck finds from the data.", "best θ", ("best theta",)),
    "loss": Term(
        "The gap in log-likelihood between two fits, beyond chance, as a share of what the better one gains over "
        "constant action shares.",
        r"\b[Ll]oss\b",
        jargon=True,
    ),
    "fixed": Term("A parameter that is known from outside evidence. Every check takes it as given.", r"\bfixed\b"),
    "normalised": Term(
        "A parameter that is set arbitrarily, because behaviour cannot reveal it. A prediction must not depend on it.",
        r"\bnormalis",
        ("normalized",),
    ),
    "welfare": Term("The expected discounted utility, with the shocks, from where episodes start.", r"\bwelfare\b"),
    "panel": Term("The observed choices, or demonstrations, that the spec gives as `data`.", r"\bpanel\b"),
    "map": Term("One of the recovered rewards in `recovered.rewards`, such as that of one seed.", r"\bmaps?\b"),
    "share": Term(
        "The part of all decisions in which an action is taken, with later ones discounted.", r"\bshare of\b"
    ),
    "transfer": Term("Using a recovered reward under other dynamics, as a scenario does.", r"\btransfer\b"),
    "local": Term("Shown near the stated values only. A θ far from them could give the same behaviour.", r"\blocal\b"),
    "fragile": Term(
        "Said of a prediction that is identified, but leans on pairs that were never seen or are badly fitted.",
        r"\bfragile\b",
    ),
    "witness": Term("A concrete example that proves a finding.", r"\bWitness\b"),
}


def terms_in(text: str) -> list[str]:
    return [name for name, term in TERMS.items() if re.search(term.pattern, text)]


def jargon_in(text: str) -> list[str]:
    return [name for name, term in TERMS.items() if term.jargon and re.search(term.pattern, text)]


def look_up(typed: str) -> str | None:
    """The term of that name, in any letter case, singular or plural."""
    names = {other.lower(): name for name, term in TERMS.items() for other in (name, *term.also)}
    wanted = typed.lower().replace("_", " ")
    return names.get(wanted) or names.get(wanted.removesuffix("s"))
