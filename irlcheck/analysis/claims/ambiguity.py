"""What else can be said of parameters that behaviour leaves open: their ranges, and whether normalising is harmless."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, named_features, once
from irlcheck.analysis.claims.basis import OPEN_FIGURE, Figure, basis, freed_basis
from irlcheck.analysis.claims.identified_set import Twin, identified_set
from irlcheck.analysis.claims.least_repair import least_sets, row_space
from irlcheck.analysis.identifiability.combinations import Combination, identified_combinations, unmoved
from irlcheck.analysis.identifiability.identification import Identification, identification
from irlcheck.analysis.identifiability.invisible_parameters import invisible_directions, reachable_spectrum, reportable
from irlcheck.analysis.identifiability.locality import at_a_regular_point
from irlcheck.analysis.variants import freed, normalised_values
from irlcheck.arrays import Array
from irlcheck.engine.spectrum import reduced_span
from irlcheck.unknown import Truth, Unknown


@once
def ranges(analysis: Analysis, *, normalised_free: bool = False) -> dict[str, Figure]:
    """Of each parameter. Where no bound confines an open one, that needs no estimate, and the rest are left out."""
    wider = freed(analysis) if normalised_free else analysis
    features = named_features(wider.model)
    moved = reportable(wider).unidentified
    if not np.isfinite(features.bounds)[:, moved].any():
        return {features.names[k]: OPEN_FIGURE for k in np.flatnonzero(moved).tolist()}
    start = freed_basis(analysis) if normalised_free else basis(analysis)
    if start.source is None:
        return {}
    return {name: start.figure(start.fitting.of_parameter(k)) for k, name in enumerate(features.names)}


class Normalisation(NamedTuple):
    values: dict[str, float]
    restricted: Array  # rows over those: the combinations of them that behaviour identifies
    directions: Array  # rows over the free parameters: how they can move once those are free too

    @property
    def restricting(self) -> list[str]:
        return [name for name, weights in zip(self.values, self.restricted.T, strict=True) if weights.any()]

    def moves(self, weights: Array) -> bool:
        """Whether a combination of the free parameters depends on the normalisation."""
        return not unmoved(weights, self.directions)


@once
def normalisation(analysis: Analysis) -> Normalisation | None:
    values = normalised_values(analysis.model.rewards)
    if not values:
        return None
    wider = freed(analysis)
    free = analysis.model.rewards.size
    directions = invisible_directions(wider).all.directions
    size = reachable_spectrum(wider).size[free:]
    moving = directions[directions[:, free:].any(axis=1)]
    harmless = row_space(moving[:, free:] * size)
    restricted = reduced_span((harmless / size).T, size).identified
    return Normalisation(values, restricted, reportable(wider).directions[:, :free])


class Locality(NamedTuple):
    """For a class that is not linear, in which the verdict holds at the stated values."""

    open_nearby: Array  # (K,): the parameters that are not identified at the points around them either
    twins: list[Twin]


def _locality(analysis: Analysis) -> Locality:
    regular = at_a_regular_point(analysis)
    twins = identified_set(analysis, named_features(analysis.model).origin).twins
    return Locality(invisible_directions(regular).all.unidentified, twins)


class Ambiguity(NamedTuple):
    identification: Identification
    combinations: list[Combination]  # that are identified, if some parameter is not
    repairs: list[tuple[int, ...]]  # knowing the parameters of any one would identify the rest
    ranges: dict[str, Figure] | Unknown
    normalisation: Normalisation | Unknown | None = None
    locality: Locality | Unknown | None = None

    @property
    def normalising_restricts(self) -> Truth:
        found = self.normalisation
        return found if isinstance(found, Unknown) else found is not None and len(found.restricted) > 0


@once
def ambiguity(analysis: Analysis) -> Ambiguity:
    found = identification(analysis)
    if found.parameters is None:
        return Ambiguity(found, [], [], {})
    null = found.parameters.invisible.all
    return Ambiguity(
        found,
        identified_combinations(analysis) if null.pivots else [],
        least_sets(null, found.parameters.reachable.size) if null.pivots else [],
        analysis.attempt(ranges),
        analysis.attempt(normalisation),
        None if named_features(analysis.model).is_linear else analysis.attempt(_locality),
    )
