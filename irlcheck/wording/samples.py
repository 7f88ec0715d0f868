"""A policy beside the panel's choices."""

import numpy as np

from irlcheck.analysis.samples.resolution import Shortfall
from irlcheck.arrays import TINY, Array, largest
from irlcheck.engine.deviance import deviance_by_cell
from irlcheck.model import Model
from irlcheck.report import Bands, Finding
from irlcheck.unknown import Unknown
from irlcheck.wording.phrases import number

_CITED = 2  # states
_SMALLEST_P = 1e-6  # the tail is an approximation, so no smaller figure is printed
_POINTS = 120  # in a picture; more cells than this are pooled by their predicted probability
_FEW_VISITS = 5  # as are those of a panel whose typical state has fewer visits than this


def p_text(shortfall: Shortfall) -> str:
    return f"p < {number(_SMALLEST_P)}" if shortfall.p_value < _SMALLEST_P else f"p = {number(shortfall.p_value, 2)}"


def loss_text(shortfall: Shortfall) -> str:
    """A clause."""
    if shortfall.loss >= 1:
        return f"that loses all that there is to gain over constant action shares ({p_text(shortfall)})"
    share = f"{number(100 * shortfall.loss, 2 if shortfall.loss < 0.99 else 3)}%"
    return f"that loses {share} of what there is to gain over constant action shares ({p_text(shortfall)})"


def panel_effect(shortfall: Shortfall | Unknown | None) -> str:
    """A sentence on what the panel makes of a gap, or nothing if it was not asked."""
    if shortfall is None:
        return ""
    if isinstance(shortfall, Unknown):
        return f"Whether the panel could resolve that is unknown: {shortfall.reason}."
    if not shortfall.loss:
        return "The panel could not tell the two apart."
    return f"In the panel, {loss_text(shortfall)}."


def _known_counts(model: Model, policy: Array) -> Array:
    return np.where(model.problem.available & np.isfinite(policy), model.counts, 0)


def worst_states(model: Model, policy: Array) -> str:
    counts = _known_counts(model, policy)
    cells = deviance_by_cell(counts, np.maximum(np.nan_to_num(policy), TINY))
    cited = []
    for state in largest(cells.sum(axis=1), _CITED).tolist():
        action = int(cells[state].argmax())
        visits = counts[state].sum()
        seen = f"action {model.space.actions[action]} is chosen {counts[state, action]:,} of {visits:,} times"
        cited.append(f"in state {model.space.states[state]}, {seen}, against {_count(visits * policy[state, action])}")
    return f"The worst misses: {'; and '.join(cited)}." if cited else ""


def _count(expected: float) -> str:
    return f"{expected:,.0f} expected" if expected >= 100 else f"{number(expected, 2)} expected"


def rejected_class(model: Model, policy: Array, shortfall: Shortfall) -> Finding:
    return Finding(
        f"The data reject the features: the best θ misses their frequencies, and {loss_text(shortfall)}.",
        worst_states(model, policy),
        "Check the discount and the transitions, or add a feature that tells those states apart. "
        "Choose it from theory: several may fit as well, and predict differently.",
        ("features",),
        frozenset(["the features against the frequencies"]),
    )


def choices_chart(title: str, model: Model, policy: Array) -> Bands:
    """Each state's likeliest action is left out: the others determine it, and rare choices then fill the picture."""
    counts = _known_counts(model, policy)
    visits = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    shown = model.problem.available & (visits > 0)
    shown[np.arange(len(policy)), np.nan_to_num(policy).argmax(axis=1)] = False
    chances, trials, chosen = policy[shown], visits[shown], counts[shown]
    group = np.arange(len(chances))
    pooled = len(chances) > _POINTS or (len(chances) > 0 and np.median(trials) < _FEW_VISITS)
    if pooled:
        edges = np.quantile(chances[:: max(1, len(chances) // _POINTS**2)], np.linspace(0, 1, _POINTS // 4 + 1)[1:-1])
        group = np.searchsorted(edges, chances)
    totals = np.bincount(group, trials)
    sums = (np.bincount(group, values)[totals > 0] for values in (trials * chances, chosen))
    predicted, observed = (each / totals[totals > 0] for each in sums)
    return Bands(title, predicted, observed, totals[totals > 0], bool(pooled))
