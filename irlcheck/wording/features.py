"""Findings of `rank` and `state-only` on features that are the same for every action, or 0 wherever it matters."""

import numpy as np

from irlcheck.analysis import named_features
from irlcheck.analysis.identifiability.contrasts import ActionVariation
from irlcheck.arrays import Array
from irlcheck.model import Model
from irlcheck.report import Finding
from irlcheck.unknown import Unknown
from irlcheck.wording.known import lines, normalise
from irlcheck.wording.parameters import WITNESSED, chosen, subjects
from irlcheck.wording.phrases import key_list, listing


class Group:
    """Some features, and the words that agree with their number."""

    def __init__(self, model: Model, members: Array) -> None:
        all_names = named_features(model).names
        self.names = chosen(all_names, members)
        self.about = subjects(all_names, members)
        self.key = ("features", self.names[0])
        self.normalise = normalise(model, self.names)
        self.listed = listing(self.names)
        self.all = listing(self.names, most=WITNESSED)
        self.it = self.say("it", "them")

    def say(self, one: str, several: str) -> str:
        return one if len(self.names) == 1 else several

    def finding(self, cause: str, witness: str, fix: str) -> Finding:
        return Finding(cause, witness, fix, self.key, self.about)


def uncollected(model: Model, among: Array) -> Array:
    """(K,): those of these features that are nonzero in terminal states alone."""
    array, problem = named_features(model).array, model.problem
    found = np.zeros(len(among), dtype=bool)
    for k in np.flatnonzero(among) if problem.terminal.any() else ():
        found[k] = np.nan_to_num(array[problem.terminal, :, k]).any() and not array[:, :, k][problem.available].any()
    return found


def uncollected_finding(model: Model, members: Array) -> Finding:
    group = Group(model, members)
    return group.finding(
        f"{group.listed} {group.say('is', 'are')} nonzero only in terminal states, where no reward is collected.",
        "An episode ends on arrival there, with the value 0.",
        f"Put {group.it} on the pairs that lead there, times the probability of arriving.",
    )


def state_only_line(model: Model, declared: Array) -> str:
    features = named_features(model)
    if declared.all():
        return "`state_only: all`"
    return f"`state_only: {key_list(chosen(features.names, declared & features.flow.in_flow))}`"


def flat_findings(model: Model, facts: ActionVariation, flat: Array) -> list[Finding]:
    """One for each reason why these undeclared features cancel out of every contrast."""
    at_the_end = uncollected(model, flat)
    elsewhere = flat & facts.varies_anywhere
    never = flat & ~elsewhere & ~at_the_end
    identified = facts.by_behaviour
    findings = [uncollected_finding(model, at_the_end)] if at_the_end.any() else []
    if elsewhere.any():
        group = Group(model, elsewhere)
        cause = f"{group.listed} {group.say('varies', 'vary')} by action only where nothing is covered."
        witness = ""
        if not isinstance(identified, Unknown):
            witness = f"The dynamics {'identify' if identified[elsewhere].all() else 'do not identify'} {group.it}."
        known = "" if elsewhere.all() else f", or set {lines(model, group.names, 'fixed')} under `parameters`"
        fix = f"Cover the pairs in which that shows{known}."
        findings.append(group.finding(cause, witness, fix))
    kinds = [never] if isinstance(identified, Unknown) else [never & identified, never & ~identified]
    return findings + [_never_varies(model, facts, members) for members in kinds if members.any()]


def _never_varies(model: Model, facts: ActionVariation, members: Array) -> Finding:
    group = Group(model, members)
    line = state_only_line(model, facts.declared | members)
    cancels = group.say("never varies by action, so it cancels", "never vary by action, so they cancel")
    if isinstance(facts.by_behaviour, Unknown):
        witness = f"Only the dynamics could identify {group.it}, and that is unknown: {facts.by_behaviour.reason}."
        fix = f"Declare {line} if a state reward is meant; otherwise interact {group.it} with an action."
    elif facts.by_behaviour[members].all():
        witness = f"The dynamics do identify {group.it}, since actions change where the agent goes next."
        fix = f"Declare {line}, and estimate {group.it} from the policy, not from contrasts."
    else:
        witness = f"The dynamics do not identify {group.it} either."
        fix = f"{group.normalise}. Or interact {group.all} with an action."
    return group.finding(f"{group.listed} {cancels} out of every contrast.", witness, fix)
