"""Finding a change of reward that is invisible today, and that a scenario would reveal."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, dynamics, penalties
from irlcheck.analysis.foresight import Setting
from irlcheck.analysis.identifiability import invisible_tables
from irlcheck.analysis.identifiability.invisible_parameters import invisible_directions, reachable_spectrum
from irlcheck.arrays import Array, column_norms, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.spectrum import Columns, analyse
from irlcheck.model.problem import Scenario
from irlcheck.model.table import RewardTable
from irlcheck.thresholds import BEYOND_NOISE, BEYOND_ROUNDING, SOLVER_ERROR, rank_tolerance

_CANDIDATES = 10  # revealed directions, of which the most exposed is the witness
_TOO_NOISY = "the estimated transitions are too noisy to tell whether the scenario reveals what `shaping` names"


class Direction(NamedTuple):
    """A change of θ that today's behaviour cannot reveal."""

    theta: Array
    potential: Array | None = None  # in a table: the h of which it is the shaping
    unobserved: Array | None = None  # in a table: the numbered pairs, seen by nobody today, that it is confined to


class Exposure(NamedTuple):
    direction: Direction
    share: float  # of its size that is not shaping in the scenario
    peak: float  # the largest entry of that part


class Search:
    """`mdp` is the scenario's dynamics."""

    def __init__(self, analysis: Analysis, scenario: Scenario, mdp: Mdp) -> None:
        self.analysis = analysis
        self.scenario = scenario
        self.mdp = mdp

    @cached_property
    def pairs(self) -> Array:
        """Nobody chooses a penalised pair, and its size would drown the others."""
        shift = Setting.of(self.analysis, self.scenario).shift
        closed = penalties.closed_by(self.analysis.model, shift, self.mdp.available)
        ordinary = self.mdp.known & ~penalties.in_features(self.analysis).pairs & ~closed
        return ordinary if ordinary.any() else self.mdp.known

    @property
    def keeps_shaping(self) -> bool:
        """Whether it only shifts the reward and scales all of it alike, so that what is shaping stays so."""
        analysis, scenario = self.analysis, self.scenario
        same_moves = self.mdp is dynamics.reachable(analysis, dynamics.today(analysis))
        return same_moves and scenario.rewards is analysis.model.rewards and not np.ptp(scenario.reward_scale)

    @cached_property
    def unchanged(self) -> "Search":
        """In a scenario that leaves everything as it is today."""
        analysis, model = self.analysis, self.analysis.model
        ones = np.ones(model.space.shape)
        scenario = self.scenario._replace(rewards=model.rewards, reward_scale=ones, reward_shift=0 * ones)
        return Search(analysis, scenario, dynamics.reachable(analysis, dynamics.today(analysis)))

    def revealed(self) -> Exposure | None:
        """A direction that is not shaping in the scenario, or None if there is none."""
        analysis, rewards = self.analysis, self.analysis.model.rewards
        if self.keeps_shaping and analysis.model.fully_covered:
            return None
        if isinstance(rewards, RewardTable):
            return self.in_table(rewards) or self.in_noise(invisible_tables.table_noise(analysis).hidden.T)
        return self.in_parameters() or self.in_noise(invisible_directions(analysis).hidden.directions)

    def exact_directions(self) -> Iterator[Direction]:
        rewards = self.analysis.model.rewards
        if isinstance(rewards, RewardTable):
            return self.table_directions(rewards)
        return map(Direction, invisible_directions(self.analysis).exact.directions)

    def require_no_other_direction(self) -> None:
        analysis = self.analysis
        if analysis.model.features:
            hidden = invisible_directions(analysis).hidden.directions
        elif undecided := invisible_tables.invisible_tables(analysis).undecided:
            raise Unsolved(undecided)
        else:
            hidden = invisible_tables.table_noise(analysis).hidden
        if hidden.size:
            raise Unsolved(_TOO_NOISY)

    def revealed_part(self, directions: Array) -> Array:
        """Rows M, such that the scenario reveals Σ tᵢ·directionᵢ exactly if M t ≠ 0."""
        rewards, pairs = self.scenario.rewards, self.pairs
        scale = self.scenario.reward_scale[pairs][:, None]
        features = rewards.derivatives()[pairs.ravel()]
        sizes = column_norms(scale * (np.abs(features) @ np.abs(directions.T)))
        projection = dynamics.projection(self.analysis, self.mdp, pairs)
        visible = projection.split(scale * (features @ directions.T), sizes).visible
        columns = Columns.of(visible)._replace(size=sizes, peak=None)
        return analyse(columns, self.least_share(self.tilt)).reduced().identified

    def exposure(self, direction: Direction) -> Exposure:
        rewards, scale, pairs = self.scenario.rewards, self.scenario.reward_scale, self.pairs
        terms = rewards.magnitude(direction.theta)
        if direction.potential is not None:
            terms = terms + np.abs(direction.potential)[:, None]
        size = norm((scale * terms)[pairs])
        change = (scale * rewards.change(direction.theta))[pairs]
        visible = dynamics.projection(self.analysis, self.mdp, pairs).visible(change, size)
        return Exposure(direction, norm(visible) / (size or 1), float(np.abs(visible).max(initial=0)))

    def least_share(self, tilt: float = 0.0) -> float:
        today = dynamics.today(self.analysis)
        projection = dynamics.projection(self.analysis, self.mdp, self.pairs)
        return BEYOND_ROUNDING * max(projection.error, rank_tolerance(today.precision), SOLVER_ERROR, tilt)

    def is_real(self, exposure: Exposure, tilt: float = 0.0) -> bool:
        return exposure.share > self.least_share(tilt)

    @property
    def tilt(self) -> float:
        """How far a computed direction of θ may itself be from invisible."""
        rewards = self.scenario.rewards
        spectrum = reachable_spectrum(self.analysis)
        return max([rank_tolerance(rewards.precision, rewards.size), *spectrum.values[spectrum.rank :][:1]])

    def in_parameters(self) -> Exposure | None:
        spectrum = reachable_spectrum(self.analysis)
        if not spectrum.null.size:
            return None
        tilt = self.tilt

        def real(thetas: Array) -> Iterator[Exposure]:
            return (found for theta in thetas if self.is_real(found := self.exposure(Direction(theta)), tilt))

        # Rounding can tilt the computed null space, and tidying it can tilt it back: either may clear the scenario.
        tidy = list(islice(real(spectrum.reduced().directions), _CANDIDATES))
        return max(tidy, key=lambda found: found.share) if tidy and any(real(spectrum.null.T)) else None

    def in_noise(self, thetas: Array) -> Exposure | None:
        """Noise leaves a share of each such direction visible today, and the scenario must show clearly more."""
        if not len(thetas):
            return None
        noise = [self.unchanged.exposure(Direction(theta)).share for theta in thetas]
        found = [self.exposure(Direction(theta)) for theta in thetas]
        clear = [
            each
            for each, share in zip(found, noise, strict=True)
            if each.share > BEYOND_NOISE * share and self.is_real(each)
        ]
        if clear:
            return max(clear, key=lambda each: each.share)
        if self.keeps_shaping:
            return None
        raise Unsolved(_TOO_NOISY)

    def in_table(self, table: RewardTable) -> Exposure | None:
        for direction in self.table_directions(table):
            if self.is_real(found := self.exposure(direction)):
                return found
        if undecided := invisible_tables.invisible_tables(self.analysis).undecided:
            raise Unsolved(undecided)
        return None

    def table_directions(self, table: RewardTable) -> Iterator[Direction]:
        """Plain invisible rewards, then random ones, which expose any that exists."""
        tying = table.tying
        (today, *_), pairs = invisible_tables.scope(self.analysis)
        free = ~tying.cells_of(invisible_tables.anchored_pairs(self.analysis.model))
        if invisible_tables.constant_is_invisible(self.analysis):
            yield Direction(free.astype(float))
        found = invisible_tables.invisible_tables(self.analysis)
        if self._values_give_every_reward(table):
            for potential in found.potentials.T:
                reward = today.shape(potential).sum(axis=1) / np.maximum(today.available.sum(axis=1), 1)
                yield Direction(free * reward, potential=potential)
            return
        if found.dimension or not found.exact:
            for potential in found.potentials.T:
                yield Direction(np.where(free, tying.theta_of(today.shape(potential), pairs), 0), potential=potential)
        unseen = free & tying.cells_of(self.mdp.available) & ~tying.cells_of(pairs)
        if unseen.any():
            theta = np.where(unseen, np.random.default_rng(0).uniform(0.5, 1.5, table.size), 0)
            yield Direction(theta, unobserved=np.flatnonzero(self.mdp.available & unseen[tying.cells]))

    def _values_give_every_reward(self, table: RewardTable) -> bool:
        """Choices elsewhere can reveal the value of a state that nobody visits, and its one reward follows."""
        model = self.analysis.model
        one_for_each_state = table.state_only and not table.tying.joins_states and model.space.periods is None
        looks_ahead = bool(model.problem.discount) and dynamics.today(self.analysis).complete
        return one_for_each_state and looks_ahead and not model.fully_covered
