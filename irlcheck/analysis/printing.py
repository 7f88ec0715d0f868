"""Values that were evidently cut to a few digits, and how far each may then be from the true one."""

import numpy as np

from irlcheck.analysis import named_features
from irlcheck.arrays import Array, Values, norm
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.spectrum import Spectrum
from irlcheck.engine.threads import in_runs
from irlcheck.model import Model
from irlcheck.thresholds import FEWEST_PRINTED_DIGITS, MOST_PRINTED_DIGITS

_GLANCE = 200  # entries, which rule out nearly every column that was not printed
_GLANCE_STEP = 1_000_003  # a prime, so that they do not all fall on one action, such as the anchor's zeros
_ARITHMETIC = 1e-10  # relative: what is left in a printed probability after taking it from 1
_DECIMALS = 15  # that a float64 below 1 can hold
_WORTH_A_LOOK = 10.0 ** (1 - FEWEST_PRINTED_DIGITS)  # no printed value is further off than this share of itself


def _is_printable(values: Array) -> Array:
    sizes = np.abs(values)
    return (sizes >= 10.0**-_DECIMALS) & (sizes < 10**MOST_PRINTED_DIGITS)


def _leading(values: Array) -> Array:
    """The power of ten of each entry's first digit."""
    return np.floor(np.log10(np.abs(values)))


def _places(values: Array, precision: float) -> Array | None:
    """The power of ten of each entry's last digit, or None if some entry needs too many."""
    leading = _leading(values)
    places = np.full(len(values), np.nan)
    for digits in range(MOST_PRINTED_DIGITS, 0, -1):
        units = values / 10.0 ** (leading + 1 - digits)
        whole = np.abs(units - np.rint(units)) <= max(precision, _ARITHMETIC) * np.abs(units)
        places[whole] = leading[whole] + 1 - digits
    return None if np.isnan(places).any() else places


def _distinct(entries: Array) -> Array:
    """Without sorting a copy of them all."""
    return np.unique(np.concatenate([entries[:0], *in_runs(lambda run: np.unique(entries[run]), len(entries))]))


def printing_of(values: Values, probabilities: bool = False) -> Array:
    """Half a unit in each entry's last printed place, or all 0 if the values do not look printed.

    Whole numbers and values of one or two digits are taken as exact, except that probabilities never are.
    """
    array = values.array
    none = np.broadcast_to(0.0, array.shape)
    glance = array.flat[(np.arange(min(_GLANCE, array.size)) * _GLANCE_STEP) % array.size]
    if _places(glance[_is_printable(glance)].astype(float), values.precision) is None:
        return none
    distinct = _distinct(array.ravel())
    shown = distinct[_is_printable(distinct)].astype(float)
    places = _places(shown, values.precision) if len(shown) else None
    if places is None or places.min() >= 0:
        return none
    digits = (_leading(shown) + 1 - places).max()
    if digits < FEWEST_PRINTED_DIGITS and not (probabilities and places.min() < -1):
        return none
    # It was cut either to so many decimals or to so many digits, and the coarser bound holds for both.
    printable = _is_printable(array)
    bounds = np.zeros(array.shape)
    bounds[printable] = 10.0 ** np.maximum(places.min(), _leading(array[printable].astype(float)) + 1 - digits) / 2
    return bounds


def printed_probabilities(policy: Values) -> Array:
    """Each action's column on its own, since one may have been worked out from the others."""
    return np.column_stack([printing_of(Values(each, policy.precision), probabilities=True) for each in policy.array.T])


def printing_of_fit(model: Model, theta: Array) -> Array:
    """(S, A): how far printing the features can move Φθ."""
    features = named_features(model)
    bounds = np.zeros(model.space.shape)
    for k in np.flatnonzero(theta):
        bounds += abs(theta[k]) * printing_of(Values(features.array[:, :, k], features.precision))
    return bounds


def printing_of_moves(mdp: Mdp, potential: Array) -> Array:
    """(S, A): how far printing the transitions can move βPh."""
    return mdp.discount * mdp.transitions.sensitivity(potential, printing_of)


def moves_look_printed(mdp: Mdp) -> bool:
    return bool(printing_of_moves(mdp, np.random.default_rng(0).random(len(mdp.terminal))).any())


def may_be_printing(spectrum: Spectrum) -> bool:
    """Whether the weakest direction that is not null is weak enough to ask."""
    return spectrum.rank > 0 and bool(spectrum.values[spectrum.rank - 1] < _WORTH_A_LOOK)


def is_printing(spectrum: Spectrum, bounds: Array) -> bool:
    """Whether errors within `bounds` could be all that there is of that direction."""
    return bool(spectrum.values[spectrum.rank - 1] <= norm(bounds))
