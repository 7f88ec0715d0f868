"""What the panel shows, and where it contradicts the model."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, once
from irlcheck.arrays import Array, any_action
from irlcheck.engine import Unsolved
from irlcheck.engine.transitions import Listed
from irlcheck.model import Model
from irlcheck.model.evidence import Panel


def panel_of(model: Model) -> Panel:
    if model.evidence.panel is None:
        raise Missing("`data`")
    return model.evidence.panel


def require_one_population(model: Model) -> None:
    """For a likelihood, which takes every row to come from one policy."""
    if model.segments:
        raise Missing("`data` from one population, and not from a mix of `segments`")


@once
def choice_counts(analysis: Analysis) -> Array:
    """(S, A): n(s,a). Choices that the model rules out are left out, since `coverage` reports them."""
    panel_of(analysis.model)
    counts = np.where(analysis.model.problem.reached, analysis.model.counts, 0)
    if not counts.any():
        raise Unsolved("the data hold no choice of an available action")
    return counts


class Coverage(NamedTuple):
    panel: Panel
    moves: int  # the rows with a next state
    visited: int  # states
    partly_seen: Array  # the visited states in which some action is never seen
    unavailable: Array  # the rows that take an unavailable action
    impossible: Array  # the rows whose move has probability 0
    unreached: Array  # the rows in a state that `initial` does not lead to
    unvisited_successors: Array  # the states that the visited ones lead to, and in which no choice is seen


@once
def coverage(analysis: Analysis) -> Coverage:
    model = analysis.model
    panel = panel_of(model)
    available = model.problem.available
    seen = model.counts > 0
    visited = any_action(seen)
    unavailable = np.empty(0, dtype=int)
    if (seen & ~available).any():
        unavailable = np.flatnonzero(~available.ravel()[panel.pair])
    impossible = _impossible_rows(model, panel)
    return Coverage(
        panel=panel,
        moves=int(np.count_nonzero(panel.successor >= 0)),
        visited=int(visited.sum()),
        partly_seen=np.flatnonzero(visited & any_action(available & ~seen)),
        unavailable=unavailable,
        impossible=impossible,
        unreached=_unreached_rows(model, panel, np.append(unavailable, impossible)),
        unvisited_successors=np.flatnonzero(_successors(model, panel, visited) & ~visited & ~model.problem.terminal),
    )


def _impossible_rows(model: Model, panel: Panel) -> Array:
    transitions = model.problem.transitions
    if transitions is None or (isinstance(transitions, Listed) and transitions.estimated):  # from these very moves
        return np.empty(0, dtype=int)
    testable = model.problem.available & transitions.known
    rows = np.flatnonzero((panel.successor >= 0) & testable.ravel()[panel.pair])
    return rows[transitions.probability_of(panel.pair[rows], panel.successor[rows]) == 0]


def _unreached_rows(model: Model, panel: Panel, faulty: Array) -> Array:
    """Those that could follow one of the `faulty` rows have that for their cause, and are left out."""
    problem = model.problem
    if problem.initial is None:
        return np.empty(0, dtype=int)
    reached = any_action(problem.reached)
    if problem.transitions is not None and len(faulty):
        strayed = np.isin(np.arange(len(reached)), panel.successor[faulty])
        reached = reached | problem.transitions.reachable(problem.available, strayed)
    return np.flatnonzero(~reached[panel.pair // problem.available.shape[1]])


def _successors(model: Model, panel: Panel, visited: Array) -> Array:
    """(S,): where the visited states lead, by the model or else by the panel."""
    if model.problem.transitions is not None:
        return model.problem.transitions.successors_of(model.problem.reached & visited[:, None])
    reached = np.zeros(len(visited), dtype=bool)
    reached[panel.successor[panel.successor >= 0]] = True
    return reached
