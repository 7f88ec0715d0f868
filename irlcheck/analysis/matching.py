"""How far the reward at θ is from producing a given behaviour, in every environment, as one residual."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, dynamics, named_features
from irlcheck.arrays import Array, any_action, column_norms, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.spectrum import Columns, analyse
from irlcheck.limits import MAGNITUDE
from irlcheck.model import Model
from irlcheck.thresholds import SOLVER_ERROR, rank_tolerance

_STEPS = 50  # of Gauss and Newton's method; under ten are usual
_REFINEMENTS = 3  # of a step; each regains digits that nearly dependent slopes lose
_HALVINGS = 12  # of a step that fits no better
_HALVINGS_IN_HASTE = 3
_SETTLED = 1e-4  # of the residual: a step this small changes its length by under a hundred-millionth
_STALLED = 1e-6  # a step that takes less than this share off the residual is the last


class Target(NamedTuple):
    mdp: Mdp
    pairs: Array  # (S, A)
    reward: Array  # (S, A): any that gives the behaviour there


class Mismatch(NamedTuple):
    theta: Array
    residual: Array
    slopes: Array  # of the fitted part, in θ
    size: Array  # of each raw feature


def anchor_rows(model: Model, theta: Array) -> Array:
    """For each anchor: what the flow reward at θ lacks of `anchor_reward`, beside that reward's slopes."""
    anchors, flow = model.problem.anchor_pairs, named_features(model).flow
    assert flow.anchor_reward is not None
    lacking = flow.anchor_reward.array[any_action(anchors)] - flow.value(theta)[anchors]
    return np.column_stack([lacking, flow.derivatives(theta)[anchors.ravel()]])


class Matching:
    """The anchor's reward must be met too, if it is declared; with `any_level`, up to a constant."""

    def __init__(self, analysis: Analysis, targets: list[Target], any_level: bool = False) -> None:
        self.analysis = analysis
        self.features = named_features(analysis.model)
        self.targets = targets
        self.classes = [self.features.under(target.mdp) for target in targets]
        self.any_level = any_level
        self.linear = self.features.is_linear
        self.anchor_weight = 1.0
        self.negligible = 0.0  # a step that changes the residual by no more than this is not taken

    def at(self, theta: Array) -> Mismatch:
        blocks = [self.block(environment, theta) for environment in range(len(self.targets))]
        if self.features.anchor_reward is not None:
            blocks.append(self.anchor_block(theta))
        rows, sizes = zip(*blocks, strict=True)
        stacked = np.vstack(rows)
        return Mismatch(theta, stacked[:, 0], stacked[:, 1:], column_norms(np.array(sizes)))

    def block(self, environment: int, theta: Array) -> tuple[Array, Array]:
        """The residual beside its slopes, and the size of each raw feature."""
        mdp, pairs, reward = self.targets[environment]
        features = self.classes[environment]
        raw = np.column_stack([(reward - features.value(theta))[pairs], features.derivatives(theta)[pairs.ravel()]])
        if not (np.abs(raw) <= MAGNITUDE).all():
            raise Unsolved("the utility is undefined at some values of its parameters")
        return dynamics.projection(self.analysis, mdp, pairs).split(raw).visible, column_norms(raw[:, 1:])

    def anchor_block(self, theta: Array) -> tuple[Array, Array]:
        raw = self.anchor_weight * anchor_rows(self.analysis.model, theta)
        return raw - raw.mean(axis=0) if self.any_level else raw, column_norms(raw[:, 1:])

    def best(self, start: Array, low: Array, high: Array, hasty: bool = False) -> Mismatch:
        """The least residual within these bounds, near `start`. A parameter whose bounds are equal is held.

        A `hasty` search soon gives up on a winding way, for a caller that can try again from nearer.
        """
        tries = _HALVINGS_IN_HASTE if hasty else _HALVINGS
        found = self.at(np.clip(start, low, high))
        for _ in range(_STEPS):
            step = self._step(found, low, high)
            if self.linear:
                return found._replace(theta=found.theta + step, residual=found.residual - found.slopes @ step)
            if norm(found.slopes @ step) <= self.negligible + _SETTLED * norm(found.residual):
                return found
            better = self._shortened(found, step, low, high, tries)
            if better is None or norm(better.residual) >= (1 - _STALLED) * norm(found.residual):
                return better or found
            found = better
        return found

    def _step(self, found: Mismatch, low: Array, high: Array) -> Array:
        step = np.zeros(len(low))
        free = low < high
        if not free.any():
            return step
        slopes = found.slopes[:, free]
        tolerance = max(rank_tolerance(self.features.precision, len(low)), SOLVER_ERROR)
        spectrum = analyse(Columns.of(slopes)._replace(size=found.size[free], peak=None), tolerance)
        values, directions = spectrum.values[: spectrum.rank], spectrum.directions[:, : spectrum.rank]
        wanted = np.zeros(len(values))
        for _ in range(_REFINEMENTS):
            wanted += directions.T @ (slopes.T @ (found.residual - slopes @ step[free])) / values
            step[free] = directions @ (wanted / values)
        if ((low <= found.theta + step) & (found.theta + step <= high)).all():
            return step
        from scipy.optimize import lsq_linear

        room = [(end - found.theta)[free] * spectrum.size for end in (low, high)]
        system = values[:, None] * spectrum.scaled[:, : spectrum.rank].T
        step[free] = lsq_linear(system, wanted, room, method="bvls").x / spectrum.size
        return step

    def _shortened(self, found: Mismatch, step: Array, low: Array, high: Array, tries: int) -> Mismatch | None:
        for halvings in range(tries):
            try:
                trial = self.at(np.clip(found.theta + step / 2**halvings, low, high))
            except Unsolved:
                continue
            if norm(trial.residual) < norm(found.residual):
                return trial
        return None
