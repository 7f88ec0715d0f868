"""What else can be said of parameters that behaviour leaves open: their ranges, and whether normalising is harmless."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, named_features, once
from irlcheck.analysis.claims.basis import OPEN_FIGURE, Figure, basis, freed_basis
from irlcheck.analysis.claims.curved_set import CurvedSet
from irlcheck.analysis.claims.identified_set import Twin
from irlcheck.analysis.claims.least_repair import least_sets, row_space
from irlcheck.analysis.identifiability.combinations import Combination, identified_combinations, unmoved
from irlcheck.analysis.identifiability.identification import Identification, identification
from irlcheck.analysis.identifiability.invisible_parameters import invisible_directions, reachable_spectrum, reportable
from irlcheck.analysis.identifiability.locality import at_a_regular_point
from irlcheck.analysis.variants import freed, normalised_values
from irlcheck.arrays import TINY, Array, column_norms, norm
from irlcheck.engine.spectrum import reduced_span
from irlcheck.thresholds import THIN_MARGIN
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
    directions: Array  # rows over the free parameters and then those: how they can move once all are free

    @property
    def restricting(self) -> list[str]:
        return [name for name, weights in zip(self.values, self.restricted.T, strict=True) if weights.any()]

    @property
    def moved(self) -> Array:
        """(K,): the free parameters that would change with other values."""
        return np.asarray(self.directions[:, : -len(self.values)].any(axis=0))


def leaned_on(weights: Array, directions: Array) -> Array:
    """The normalised parameters that a combination of the free ones would change with, if they moved along these."""
    on_free, on_held = np.hsplit(directions, [len(weights)])
    if unmoved(weights, on_free):
        return np.zeros(on_held.shape[1], dtype=bool)
    on_held = on_held / np.maximum(column_norms(on_held), TINY)
    moves = on_free @ weights
    shares = np.linalg.lstsq(on_held, moves, rcond=None)[0]
    if norm(moves - on_held @ shares) > THIN_MARGIN * norm(moves):  # too few states are covered to tell which
        return np.ones(len(shares), dtype=bool)
    return np.abs(shares) > THIN_MARGIN * np.abs(shares).max()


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
    return Normalisation(values, restricted, reportable(wider).directions)


class Locality(NamedTuple):
    """For a class that is not linear, in which the verdict holds at the stated values."""

    open_nearby: Array  # (K,): the parameters that are not identified at the points around them either
    twins: list[Twin]


def _locality(analysis: Analysis) -> Locality:
    regular = at_a_regular_point(analysis)
    twins = CurvedSet(analysis, named_features(analysis.model).origin).twins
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
