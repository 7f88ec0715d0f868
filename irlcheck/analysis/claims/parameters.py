"""What can be said of the parameters: each identified combination with its value, and a range for the rest."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, named_features
from irlcheck.analysis.claims.ambiguity import Normalisation, leaned_on, normalisation, ranges
from irlcheck.analysis.claims.basis import OPEN_FIGURE, Basis, Figure, basis, freed_basis
from irlcheck.analysis.claims.identified_set import End
from irlcheck.analysis.identifiability.combinations import Combination, identified_combinations, plain
from irlcheck.analysis.identifiability.contrasts import contrast_rank
from irlcheck.analysis.identifiability.identification import weakness
from irlcheck.analysis.identifiability.invisible_parameters import (
    directions_are_estimated,
    invisible_directions,
    reachable_spectrum,
    reportable,
)
from irlcheck.analysis.samples.information import information
from irlcheck.analysis.variants import freed, normalised_values
from irlcheck.arrays import Array
from irlcheck.engine.spectrum import Spectrum
from irlcheck.thresholds import THIN_MARGIN
from irlcheck.unknown import Unknown

_INVOLVED = 1e-3  # of the largest loading: a parameter that takes part in a weak direction


class Identified(NamedTuple):
    combination: Combination
    figure: Figure | None  # None without an estimate
    doubtful: bool = False  # it may be identified only by rounding or noise
    unestimated: bool = False  # the panel gives it no finite estimate
    normalised: tuple[str, ...] = ()  # it would change with another value of these
    local: bool = False  # its class is not linear
    rough: bool = False  # the directions that leave it alone are known only to within the noise of the transitions


class ParameterClaims(NamedTuple):
    identified: list[Identified]
    open: dict[str, Figure | Unknown | None]  # the parameters that are not, each with its range if it has one
    unchecked: tuple[str, ...] = ()  # those that only the dynamics, which are not given, could identify


def parameter_claims(analysis: Analysis) -> ParameterClaims:
    start = basis(analysis)
    if not analysis.model.problem.has_dynamics:
        return _by_contrasts(analysis, start)
    here = start.analysis
    names = named_features(here.model).names
    weak = _weak_parameters(here)
    held = here.attempt(normalisation)
    rows = [
        Identified(
            each,
            _figure(start, each),
            doubtful=bool(each.weights[weak].any()),
            normalised=_leaned_on(analysis, each.weights, held.directions if isinstance(held, Normalisation) else None),
            local=not named_features(here.model).is_linear,
            rough=directions_are_estimated(here),
        )
        for each in identified_combinations(here)
    ]
    rows = _with_the_panel(analysis, rows)
    if isinstance(held, Normalisation):
        rows += [_as_measured(each, rows, held) for each in _whatever_the_normalisation(analysis, weak)]
    within = analysis.attempt(_bounded)
    moved = (names[k] for k in np.flatnonzero(reportable(here).unidentified).tolist())
    return ParameterClaims(rows, {name: within if isinstance(within, Unknown) else within.get(name) for name in moved})


def _leaned_on(analysis: Analysis, weights: Array, directions: Array | None) -> tuple[str, ...]:
    """All the normalised parameters, unless the `directions` in which they can move are known."""
    names = tuple(normalised_values(analysis.model.rewards))
    return names if directions is None else tuple(compress(names, leaned_on(weights, directions)))


def _bounded(analysis: Analysis) -> dict[str, Figure]:
    """The parameters that have an end. Without an estimate, those that will have two, or that span their own bounds."""
    if found := ranges(analysis):
        return {name: figure for name, figure in found.items() if figure != OPEN_FIGURE}
    fitting = basis(analysis).fitting
    if not fitting.has_bounds:
        return {}
    names = fitting.features.names
    found = {names[k]: OPEN_FIGURE for k in np.flatnonzero(fitting.confined).tolist()}
    for k in np.flatnonzero(fitting.free_within_bounds).tolist():
        low, high = (float(end[k]) if np.isfinite(end[k]) else None for end in (fitting.low, fitting.high))
        found[names[k]] = Figure(low, high)
    return found


def _whatever_the_normalisation(analysis: Analysis, weak: Array) -> list[Identified]:
    """The combinations of free and normalised parameters. The latter come last."""
    start = freed_basis(analysis)
    free, local = len(weak), not named_features(start.analysis.model).is_linear
    rough = directions_are_estimated(start.analysis)
    return [
        Identified(each, _figure(start, each), doubtful=bool(each.weights[:free][weak].any()), local=local, rough=rough)
        for each in identified_combinations(start.analysis)
        if each.weights[:free].any() and each.weights[free:].any()
    ]


def _as_measured(row: Identified, free_rows: list[Identified], held: Normalisation) -> Identified:
    """A sum whose free part has a row is that estimate plus a constant, and so has the same interval."""
    free, normalised = np.split(row.combination.weights, [-len(held.values)])
    same = (
        each for each in free_rows if each.combination.is_sum and np.allclose(each.combination.weights, free, atol=0)
    )
    if not row.combination.is_sum or (part := next(same, None)) is None:
        return row
    figure = part.figure and part.figure.shifted(float(normalised @ [*held.values.values()]))
    return row._replace(figure=figure, unestimated=part.unestimated)


def _figure(start: Basis, combination: Combination) -> Figure | None:
    theta = start.reward.theta
    if start.source is None or theta is None or (value := combination.value(theta)) is None:
        return None
    end = End(value, theta, combination.gradient(theta))
    return start.figure((end, end))


def _with_the_panel(analysis: Analysis, rows: list[Identified]) -> list[Identified]:
    """The intervals of `information`, which follow the likelihood where it is not quadratic."""
    found = analysis.attempt(information)
    if isinstance(found, Unknown):
        return rows
    quantities = {(each.weights + 0.0).tobytes(): each for each in found.quantities}

    def measured(row: Identified) -> Identified:
        quantity = quantities.get((row.combination.weights + 0.0).tobytes())
        if quantity is None or not row.combination.is_sum:
            return row if found.estimate.is_finite else row._replace(figure=None, unestimated=True)
        value = quantity.value if row.figure is None else row.figure.low
        error = quantity.standard_error
        return row._replace(figure=Figure(value, value, (error, error), quantity.interval))

    return list(map(measured, rows))


def _weak_parameters(analysis: Analysis) -> Array:
    """(K,): those in a direction that may be shaping, for all that the digits or the estimated moves show."""
    found = weakness(analysis)
    spectrum = reachable_spectrum(analysis)
    weak = _involved(invisible_directions(analysis).unsettled * spectrum.size[:, None])
    if found.thin and analysis.model.gate.tolerance.rank is None:
        weak |= _thin(spectrum, found.printed)
    return weak


def _thin(spectrum: Spectrum, printed: bool) -> Array:
    values = spectrum.values[: spectrum.rank]
    thin = values <= (values[-1] if printed else THIN_MARGIN)
    return _involved(spectrum.scaled[:, : spectrum.rank][:, thin])


def _involved(directions: Array) -> Array:
    loadings = np.abs(directions)
    return np.asarray((loadings > _INVOLVED * loadings.max(axis=0, initial=0)).any(axis=1))


def _under_other_normalisations(analysis: Analysis) -> Array:
    """Rows over the free parameters and then the normalised ones: how the contrasts let them move together."""
    free = analysis.model.rewards.size
    wider = contrast_rank(freed(analysis))
    directions = np.zeros((len(wider.dependencies.pivots), len(wider.used)))
    directions[:, wider.used] = wider.dependencies.directions
    return directions[directions[:, free:].any(axis=1)]


def _by_contrasts(analysis: Analysis, start: Basis) -> ParameterClaims:
    features = named_features(analysis.model)
    found = contrast_rank(analysis)
    weak = _thin(found.spectrum, found.printed) & (analysis.model.gate.tolerance.rank is None)
    shifting = _under_other_normalisations(analysis)
    rows = []
    for each in plain(found.dependencies, features.is_linear):
        weights = np.zeros(features.size)
        weights[found.used] = each.weights
        whole = each._replace(weights=weights)
        rows.append(
            Identified(
                whole,
                _figure(start, whole),
                doubtful=bool(each.weights[weak].any()),
                normalised=_leaned_on(analysis, weights, shifting),
                local=not features.is_linear,
            )
        )
    moved = [name for name, lost in zip(found.names, found.dependencies.unidentified, strict=True) if lost]
    unchecked = tuple(name for name, used in zip(features.names, found.used, strict=True) if not used)
    return ParameterClaims(rows, dict.fromkeys(moved), unchecked)
