"""Findings on the directions of θ that behaviour cannot reveal."""

from itertools import chain

import numpy as np

from irlcheck.analysis import named_features
from irlcheck.analysis.claims.ambiguity import Locality, Normalisation
from irlcheck.analysis.identifiability.identification import Parameters
from irlcheck.analysis.identifiability.invisible_parameters import NullDirection
from irlcheck.arrays import in_digits
from irlcheck.model import Model
from irlcheck.report import Finding
from irlcheck.wording import parameters
from irlcheck.wording.features import Group, uncollected, uncollected_finding
from irlcheck.wording.known import normalise
from irlcheck.wording.parameters import chosen, combination
from irlcheck.wording.phrases import MORE_MOVES, first_findings, listing, number
from irlcheck.wording.states import state_values
from irlcheck.wording.witnesses import two_thetas

_PRINTS_AS_CONSTANT = 1e-5  # a reward that varies by less than this share of its size
_MOVES_REWARD = "only moves reward from one period to the next"
_OUT_OF_REACH = "0 on every pair that the covered states are known to lead to, though not on the rest"
_COVER = "Collect data on those other pairs, or set it aside."
_STATIC = "the same for every action in a state, so with a discount of 0 no choice depends on it"


def direction_findings(model: Model, named: Parameters, locality: Locality | None) -> list[Finding]:
    exact = named.directions[: len(named.invisible.exact.pivots)]
    hidden = named.directions[len(exact) :]
    findings, rest = ([], exact) if locality else _alone(model, exact)
    singly = chain(
        (_local(model, each, locality) if locality else _direction(model, each) for each in rest),
        (_hidden(model, each) for each in hidden),
    )
    findings += first_findings(singly, len(rest) + len(hidden))
    about = parameters.subjects(named.names, named.invisible.all.unidentified)
    return [finding._replace(about=about) for finding in findings]


def _alone(model: Model, directions: list[NullDirection]) -> tuple[list[Finding], list[NullDirection]]:
    """Features that are invisible on their own, for one reason, share a finding. The other directions are left."""
    vanishing, shaping, out_of_reach = np.zeros((3, model.rewards.size), dtype=bool)
    for each in directions:
        if np.count_nonzero(each.theta) == 1 and not _is_constant(each):
            (shaping if each.potential.any() else vanishing)[each.pivot] = True
            out_of_reach[each.pivot] = each.out_of_reach
    at_the_end = uncollected(model, vanishing)
    findings = [uncollected_finding(model, at_the_end)] if at_the_end.any() else []
    looks_ahead = f"pure shaping, which {_MOVES_REWARD}"
    kinds = {
        "0 on every pair that matters": vanishing & ~at_the_end & ~out_of_reach,
        _OUT_OF_REACH: out_of_reach,
        looks_ahead if model.problem.discount else _STATIC: shaping,
    }
    grouped = at_the_end.copy()
    for kind, members in kinds.items():
        if members.sum() > 1:
            group = Group(model, members)
            cause = f"{group.listed} are each {kind}."
            findings.append(group.finding(cause, "Any values of them give the same choices.", f"{group.normalise}."))
            grouped |= members
    return findings, [each for each in directions if not grouped[each.pivot]]


def _is_constant(direction: NullDirection) -> bool:
    reward = direction.reward
    return bool(direction.potential.any() and np.ptp(reward) <= _PRINTS_AS_CONSTANT * np.abs(reward).max())


def _direction(model: Model, direction: NullDirection) -> Finding:
    names = named_features(model).names
    name = names[direction.pivot]
    terms = combination(names, direction.theta, direction.pivot)
    fix = f"{normalise(model, [name])}."
    if direction.out_of_reach:
        cause = f"{terms} is {_OUT_OF_REACH}."
        fix = f"{_COVER} {fix}"
    elif not direction.potential.any():
        cause = f"{terms} is 0 on every pair that matters."
    elif _is_constant(direction):
        level = number(direction.reward.mean())
        cause = f"{terms} is the constant {level}, and choices never reveal the level of a reward."
    elif not model.problem.discount:
        cause = f"{terms} is {_STATIC}."
        fix = f"Interact {name} with an action, so that it differs between them. Or set it aside. {fix}"
    else:
        values = state_values(model.space.states, direction.potential)
        cause = f"{terms} is pure shaping: it {_MOVES_REWARD}, as βPh − h with h = {values}."
        if len(moved := chosen(names, direction.theta)) > 1:
            cause = f"{listing(moved)} can offset each other. Taken as a sum of features, {cause}"
        fix += " Behaviour under other dynamics (`environments`) may also reveal it."
    witness = f"For any t, {parameters.shift(names, direction.theta)} changes no choice."
    return Finding(cause, witness, fix, ("features", name))


def _local(model: Model, direction: NullDirection, locality: Locality) -> Finding:
    features = named_features(model)
    name = features.names[direction.pivot]
    moved = chosen(features.names, direction.theta)
    twin = next((each for each in locality.twins if each.direction[direction.pivot] == 1), None)
    witness = f"To first order, {parameters.shift(features.names, direction.theta)} changes no choice."
    if twin:
        witness = f"{two_thetas(model, features.origin, twin.theta)} give the same choices."
    cause = f"Choices do not respond to {name}" if len(moved) == 1 else f"{listing(moved)} can offset each other"
    if locality.open_nearby[direction.pivot]:
        cause += ", at these values and at all those tried nearby."
        return Finding(cause, witness, f"{normalise(model, [name])}.", ("features", name))
    cause += " at these very values, though at those tried nearby behaviour identifies more."
    fix = f"{normalise(model, [name])}. But if the values are only a guess, give your estimate first."
    return Finding(cause, witness, fix, ("features", name))


def _hidden(model: Model, direction: NullDirection) -> Finding:
    names = named_features(model).names
    name = names[direction.pivot]
    theta = in_digits(direction.theta, 3)
    return Finding(
        f"These data cannot tell {combination(names, theta, direction.pivot)} from pure shaping.",
        f"What {parameters.shift(names, theta)} does to choices is within the noise of the estimated transitions.",
        f"{normalise(model, [name])}. If the true transitions identify it, {MORE_MOVES}.",
        ("features", name),
    )


def restricting_finding(model: Model, found: Normalisation) -> Finding:
    names = list(found.values)
    restricted = found.restricting
    identified = listing(combination(names, row) for row in found.restricted)
    pivots = [names[int(np.flatnonzero(row == 1)[0])] for row in found.restricted]
    return Finding(
        f"Normalising {listing(restricted)} restricts behaviour, so it is an assumption and no normalisation.",
        f"Behaviour identifies {identified}: the other parameters cannot make up for another value.",
        f"Estimate {listing(pivots)}, with `value` in place of `normalised`. "
        "Or write `fixed`, if outside evidence gives it.",
        ("parameters", restricted[0]),
    )
