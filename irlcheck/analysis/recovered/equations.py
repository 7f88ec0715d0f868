"""The equations that an estimator's output meets at a true optimum, measured on what it returned."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, behaviour, dynamics, penalties
from irlcheck.analysis.behaviour import Bounded, Candidate, PolicyChange, bounded, largest_change, log_policy
from irlcheck.analysis.endings import ending
from irlcheck.analysis.printing import printing_of
from irlcheck.analysis.recovered.estimates import given_policy
from irlcheck.analysis.rounding import is_rounding, rounding_of
from irlcheck.analysis.samples.resolution import Shortfall, in_panel, loss_of
from irlcheck.arrays import Array, Values, any_action
from irlcheck.engine import Unsolved
from irlcheck.engine.bellman import soft_maximum
from irlcheck.engine.graph import rows_of
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.tying import Tying
from irlcheck.model import Model
from irlcheck.thresholds import EXACT_RESIDUAL, LARGE_LOSS, REWARD_PENALTY
from irlcheck.unknown import Unknown


class Gap(NamedTuple):
    """The entry at which an equality is furthest off."""

    at: int
    found: float
    wanted: float
    relative: float  # to the typical value, or 0 if rounding explains every entry
    printed: bool = False  # every entry is within the digits that it was printed to
    in_panel: Shortfall | Unknown | None = None  # what the gap does to behaviour, if there is a panel and a gap

    @property
    def size(self) -> float:
        return abs(self.found - self.wanted)


def worst_gap(found: Array, wanted: Array, bounds: Array | float, scale: float, printing: Array | float = 0.0) -> Gap:
    residual = np.abs(found - wanted)
    excess = np.where(residual > bounds, residual, 0)
    at = int((excess if excess.any() else residual).argmax())
    printed = bool(excess.any() and (residual <= bounds + printing).all())
    return Gap(at, float(found[at]), float(wanted[at]), float(excess.max()) / scale, printed)


def contrast_gap(model: Model, first: Bounded, second: Bounded) -> Gap:
    """Between the contrasts of two tables, at a numbered pair. Those with a penalty or no weight are left out."""
    pairs, anchors = model.contrast_pairs
    usable = np.isfinite(first.array + second.array)
    usable &= ~(penalties.in_values(model, first.array, True) & penalties.in_values(model, second.array, True))
    kept = usable.ravel()[pairs] & usable.ravel()[anchors]
    if model.recovered.weights is not None:
        kept &= model.recovered.weights.ravel()[pairs] > 0
    pairs, anchors = pairs[kept], anchors[kept]
    if not len(pairs):
        return Gap(0, 0.0, 0.0, 0.0)

    def of_both(errors: Array) -> Array:
        return errors.ravel()[pairs] + errors.ravel()[anchors]

    found, wanted = (table.array.ravel()[pairs] - table.array.ravel()[anchors] for table in (first, second))
    bounds, printing = of_both(first.bounds + second.bounds), of_both(first.printing + second.printing)
    gap = worst_gap(found, wanted, bounds, _typical(model, wanted), printing)
    return gap._replace(at=int(pairs[gap.at]))


def _in_behaviour(analysis: Analysis, gap: Gap, first: Candidate | Array, *others: Candidate | Array) -> Gap:
    """The gap, with the most that the panel shows between the behaviour of one side and any reading of the other."""
    if gap.relative <= EXACT_RESIDUAL:
        return gap
    return gap._replace(in_panel=max((in_panel(analysis, first, other) for other in others), key=loss_of))


def _typical(model: Model, rewards: Array) -> float:
    """The size that a residual is measured against: the median, since one huge penalty would hide any error."""
    finite = np.isfinite(rewards)
    ordinary = finite & ~penalties.huge(rewards, REWARD_PENALTY * model.problem.temperature)
    sizes = np.abs(rewards[ordinary if ordinary.any() else finite])
    return max(model.problem.temperature, float(np.median(sizes, overwrite_input=True)))


def require(model: Model, *keys: str) -> None:
    recovered = model.recovered
    absent = [key for key in keys if key not in recovered.values and getattr(recovered, key, None) is None]
    if absent:
        *others, last = (f"`recovered.{key}`" for key in absent)
        raise Missing(f"{', '.join(others)} and {last}" if others else last)


def anchor_gap(analysis: Analysis, reward: Bounded) -> Gap | None:
    """Between a reward and `anchor_reward`, at a numbered pair. None if the reward has no value at any anchor."""
    model = analysis.model
    known = model.rewards.anchor_reward
    assert known is not None
    pairs = np.flatnonzero(model.problem.anchor_pairs & np.isfinite(reward.array))
    if not len(pairs):
        return None
    states = pairs // len(model.space.actions)
    bounds = reward.bounds.ravel()[pairs] + rounding_of(known)[states]
    printing = reward.printing.ravel()[pairs] + bounded(known).printing[states]
    gap = worst_gap(reward.array.ravel()[pairs], known.array[states], bounds, _typical(model, reward.array), printing)
    imposed = np.where(model.problem.anchor_pairs, known.array[:, None], reward.array)
    gap = _in_behaviour(analysis, gap._replace(at=int(pairs[gap.at])), Candidate(reward.array), Candidate(imposed))
    if not isinstance(gap.in_panel, Shortfall):
        return gap
    # The anchor is about the part of the reward that behaviour cannot show, so the error in that counts as a loss too.
    equivalent = behaviour.anchored_equivalent(analysis, reward.array) if dynamics.today(analysis).complete else None
    right = imposed if equivalent is None else equivalent
    weights = np.where(np.isfinite(right), model.counts, 0)
    size = max((weights * np.nan_to_num(right) ** 2).sum(), weights.sum() * model.problem.temperature**2)
    error = float((weights * np.nan_to_num(reward.array - right) ** 2).sum() / size)
    p_value = 0.0 if error > LARGE_LOSS else gap.in_panel.p_value  # no sample could excuse so much
    return gap._replace(in_panel=Shortfall(p_value, max(gap.in_panel.loss, error)))


def action_spread(analysis: Analysis, reward: Values) -> Gap:
    """Between a reward's highest and lowest action, in a state. A penalty stands for an unavailable action."""
    model = analysis.model
    counted = model.problem.available & ~penalties.in_values(model, reward.array)
    table = bounded(Values(np.where(counted, reward.array, np.nan), reward.precision))
    high = np.nan_to_num(np.fmax.reduce(table.array, axis=1))
    low = np.nan_to_num(np.fmin.reduce(table.array, axis=1))
    bounds, printing = (2 * np.nan_to_num(errors).max(axis=1) for errors in (table.bounds, table.printing))
    gap = worst_gap(high, low, bounds, _typical(model, table.array), printing)
    midway = np.where(counted, (high + low)[:, None] / 2, reward.array)
    return _in_behaviour(analysis, gap, Candidate(reward.array), Candidate(midway))


def cell_spread(analysis: Analysis, tying: Tying, reward: Values, contrasts: bool) -> tuple[Gap, int]:
    """Between a numbered pair and another that shares its cell, which is returned too.

    `contrasts` are measured afresh from each state's first known action, and compared where that is the same.
    """
    model = analysis.model
    table = bounded(reward)
    counted = model.problem.available & np.isfinite(table.array) & ~penalties.in_values(model, table.array, contrasts)
    pairs = np.flatnonzero(counted)
    if not len(pairs):
        return Gap(0, 0.0, 0.0, 0.0), 0
    values, bounds, printing = (part[counted] for part in table)
    cells = tying.cells[counted].astype(np.int64)
    if contrasts:
        state = pairs // tying.actions
        first = (state, counted.argmax(axis=1)[state])
        values = values - table.array[first]
        bounds = bounds + table.bounds[first]
        printing = printing + table.printing[first]
        cells = cells * tying.actions + first[1]
    _, leaders, cells = np.unique(cells, return_index=True, return_inverse=True)
    leader = leaders[cells]
    gap = worst_gap(
        values, values[leader], bounds + bounds[leader], _typical(model, values), printing + printing[leader]
    )
    evened = table.array.astype(float)
    evened[counted] += (np.bincount(cells, values) / np.bincount(cells))[cells] - values
    located = gap._replace(at=int(pairs[gap.at]))
    return _in_behaviour(analysis, located, Candidate(table.array), Candidate(evened)), int(pairs[leader[gap.at]])


def implied_reward(analysis: Analysis) -> Bounded:
    """Q − βPV, from the recovered q."""
    model = analysis.model
    require(model, "q")
    q = model.recovered.values["q"]
    mdp = dynamics.today(analysis)
    missing = np.isnan(q.array) & mdp.available
    value = soft_maximum(q.array, mdp.available & ~missing, model.problem.temperature).value
    value[any_action(missing)] = np.nan
    at_the_end = ending(analysis, mdp)
    reward = q.array - (mdp.expect(value) + at_the_end)
    reward[~(mdp.known & np.isfinite(q.array))] = np.nan
    bounds = rounding_of(Values(np.abs(q.array) + mdp.expect(np.abs(value)) + np.abs(at_the_end), q.precision))
    if (printing := printing_of(q)).any():
        printing += mdp.expect(printing.max(axis=1))
    return Bounded(reward, bounds, printing)


class Saddle(NamedTuple):
    """g(s) + βh(s′) − h(s) against τ log π(a|s), over the covered moves."""

    gap: Gap
    pair: int
    successor: int  # −1 after the last period
    moves: int


def saddle(analysis: Analysis) -> Saddle:
    model = analysis.model
    mdp = dynamics.moves_today(analysis)
    require(model, "g", "h", "policy")
    g, h = model.recovered.g, model.recovered.h
    assert g is not None and h is not None
    logs, log_bounds, log_printing = (array.ravel() for array in log_policy(model, "policy"))
    pair, successor = _moves(mdp, np.flatnonzero(model.covered.ravel() & np.isfinite(logs)))
    state = pair // len(model.space.actions)
    potential = np.where(mdp.terminal, 0, h.array)

    def ahead(values: Array) -> Array:
        return np.where(successor < 0, 0, values[successor])

    reward = g.array[:, None] + np.broadcast_to(ending(analysis, mdp), model.space.shape)
    score = reward.ravel()[pair] + mdp.discounts.ravel()[pair] * ahead(potential) - potential[state]
    if not len(pair) or np.isnan(score).any():
        raise Missing("`recovered.g` and `recovered.h` on every state that a covered move touches")
    rounded = rounding_of(Values(potential, h.precision))
    bounds = log_bounds[pair] + rounding_of(g)[state] + rounded[state] + ahead(rounded)
    cut = bounded(h).printing
    printing = log_printing[pair] + bounded(g).printing[state] + cut[state] + ahead(cut)
    gap = worst_gap(score, logs[pair], bounds, _typical(model, logs[pair]), printing)
    advantage = soft_maximum(reward + mdp.shape(potential), mdp.available, model.problem.temperature).policy
    advantage[~(mdp.known == mdp.available).all(axis=1)] = np.nan
    gap = _in_behaviour(analysis, gap, given_policy(analysis, "policy"), behaviour.recovered_g(analysis), advantage)
    return Saddle(gap, int(pair[gap.at]), int(successor[gap.at]), len(pair))


def _moves(mdp: Mdp, pairs: Array) -> tuple[Array, Array]:
    """The pair and the successor of each move from the numbered `pairs`. The end of a horizon is the successor −1."""
    rows = mdp.transitions.rows(pairs)
    last = pairs[np.diff(rows.indptr) == 0]
    return np.append(pairs[rows_of(rows)], last), np.append(rows.indices, np.full(len(last), -1))


class BellmanResidual(NamedTuple):
    """C(r − τ log π), for the recovered reward and policy."""

    gap: Gap  # at a numbered pair
    mean: float  # weighted by occupancy or, where that is unknown, by the policy alone
    change: PolicyChange | Unknown  # from the policy to that of the reward


def bellman_residual(analysis: Analysis) -> BellmanResidual:
    model = analysis.model
    require(model, "reward", "policy")
    mdp = dynamics.today(analysis)
    reward = model.recovered.values["reward"]
    logs = behaviour.reward_behind(analysis, "policy")
    pairs = mdp.known & model.covered & np.isfinite(logs.array) & np.isfinite(reward.array)
    pairs &= ~penalties.in_values(model, reward.array)
    if not pairs.any():
        raise Missing("`recovered.reward` and `recovered.policy` on the same pairs")
    projection = dynamics.projection(analysis, mdp, pairs)
    if not projection.visible_dimensions:
        raise Unsolved("shaping can absorb any reward on these pairs, so there is nothing to compare")
    difference = reward.array[pairs] - logs.array[pairs]
    residual = projection.visible(difference)
    if is_rounding(residual, (logs.bounds + rounding_of(reward))[pairs] + projection.error * np.abs(difference)):
        residual[:] = 0
    occupancy = analysis.attempt(_recovered_occupancy)
    weights = (model.recovered.values["policy"].array if isinstance(occupancy, Unknown) else occupancy)[pairs]
    gap = worst_gap(residual, np.zeros(len(residual)), 0.0, _typical(model, logs.array[pairs]))
    gap = gap._replace(
        printed=bool(residual.any()) and is_rounding(residual, (logs.printing + bounded(reward).printing)[pairs])
    )
    gap = _in_behaviour(analysis, gap, given_policy(analysis, "policy"), behaviour.recovered_reward(analysis))
    return BellmanResidual(
        gap=gap._replace(at=int(np.flatnonzero(pairs)[gap.at])),
        mean=float(weights @ residual / weights.sum()),
        change=analysis.attempt(_change_from_recovered_policy, behaviour.recovered_reward(analysis)),
    )


def _recovered_occupancy(analysis: Analysis) -> Array:
    return behaviour.solver(analysis).occupancy(behaviour.whole_policy(analysis), dynamics.covered_start(analysis))


def _change_from_recovered_policy(analysis: Analysis, candidate: Candidate) -> PolicyChange:
    before = behaviour.whole_policy(analysis)
    return largest_change(before, behaviour.solution(analysis, candidate).policy, analysis.model.covered_states)
