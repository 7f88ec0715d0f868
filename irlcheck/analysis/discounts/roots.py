"""The discounts at which the reward class reproduces exact behaviour.

Given the policy π, a reward r produces it exactly if r − τ log π is shaping, and so moves no log-probability to first
order. That response is linear in r, and needs no Bellman equation. An error in τ log π shows in its own pair alone,
so each pair is held to its own bound.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, behaviour, dynamics, named_features
from irlcheck.analysis.discounts.family import DiscountFit, DiscountSet, Family, Source, family, shortened, two_within
from irlcheck.analysis.discounts.given import Seen, given_behaviour, log_policy_of
from irlcheck.analysis.matching import Matching, Mismatch, Target
from irlcheck.analysis.plane import any_anchor_level
from irlcheck.analysis.printing import printing_of, printing_of_fit, printing_of_moves
from irlcheck.analysis.rounding import rounding_of
from irlcheck.arrays import Array, column_norms, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.bellman import soft_maximum
from irlcheck.engine.sweep import Piece, grid, near_zero, rank_drops, shortest
from irlcheck.limits import MAGNITUDE
from irlcheck.thresholds import (
    BEYOND_ROUNDING,
    DISCOUNT_BLUR,
    DISCOUNT_RESOLUTION,
    EXACT_RESIDUAL,
    FLAT_MISFIT,
    SOLVER_ERROR,
    rounding_error,
)

_PENCIL_CELLS = 500_000  # of the dense matrix whose eigenvalues give the roots; larger models rely on the sweep alone
_DECIMALS = 10  # of a root, beyond which it is rounding
_PARABOLAS = 3  # on the way to the nearest fit
_SHARPER = BEYOND_ROUNDING * SOLVER_ERROR / EXACT_RESIDUAL  # the tolerance for full-precision input, as a share


class _Part(NamedTuple):
    piece: Piece
    is_spot: bool  # it is one root, and the tolerance around it

    @property
    def is_point(self) -> bool:
        return self.is_spot and self.piece[1] - self.piece[0] <= DISCOUNT_BLUR


class _Reproduction(Matching):
    """At one discount. Each row of the residual is in units of its bound."""

    def __init__(self, analysis: Analysis, seen: list[Seen], any_level: bool) -> None:
        mdps = dynamics.every_environment(analysis)
        targets = [Target(mdp, each.pairs, each.logs) for mdp, each in zip(mdps, seen, strict=False)]
        super().__init__(analysis, targets, any_level)
        self.seen = seen
        self.solvers = [behaviour.solver_for(analysis, target.mdp) for target in targets]
        # Elsewhere the policy is unknown on some pairs that matter, and the model's own stands in.
        self.whole = all(np.array_equal(a.pairs, b.mdp.available) for a, b in zip(seen, self.solvers, strict=True))
        self.linear &= self.whole
        self.negligible = _SHARPER**2
        if known := self.features.anchor_reward:
            error = np.max(rounding_of(known) + printing_of(known))
            self.anchor_weight = 1 / (EXACT_RESIDUAL * analysis.model.problem.temperature + float(error))

    def block(self, environment: int, theta: Array) -> tuple[Array, Array]:
        pairs, logs, bounds = self.seen[environment]
        solver, features = self.solvers[environment], self.classes[environment]
        reward = features.value(theta)
        slopes = features.derivatives(theta).reshape(*pairs.shape, -1)
        own = logs if self.whole else log_policy_of(solver, reward)
        policy = soft_maximum(own, solver.mdp.available, solver.temperature).policy
        changes = np.dstack([own - reward - solver.ending, slopes])
        if not (np.abs(changes[solver.mdp.available]) <= MAGNITUDE).all():
            raise Unsolved("the utility is undefined at some values of its parameters")
        rows = solver.temperature * solver.response(policy, changes)[pairs]
        if not self.whole:
            rows[:, 0] = logs[pairs] - own[pairs]
        weights = 1 / bounds[pairs, None]
        return rows * weights, column_norms(slopes[pairs] * weights)

    def policies(self, theta: Array) -> Array:
        """On the pairs that were seen, in every environment."""
        parts = zip(self.solvers, self.classes, self.seen, strict=True)
        return np.concatenate([solver.solve(own.value(theta)).policy[seen.pairs] for solver, own, seen in parts])

    def pencil(self, origin: Array) -> Array:
        """Each environment's [Φ, βP − I, r − τ log π], and the anchor's rows. Its rank drops where θ and V exist."""
        from scipy.linalg import block_diag

        sides, potentials = [], []
        for solver, features, (pairs, logs, _) in zip(self.solvers, self.classes, self.seen, strict=True):
            gap = features.value(origin) + solver.ending - logs
            sides.append(np.column_stack([gap[pairs], features.derivatives()[pairs.ravel()]]))
            potentials.append(solver.mdp.shaping(np.flatnonzero(pairs)).toarray())
        if self.features.anchor_reward is not None:
            rows = self.anchor_block(origin)[0] / self.anchor_weight
            sides.append(np.column_stack([-rows[:, 0], rows[:, 1:]]))
            potentials.append(np.zeros((len(rows), 0)))
        return np.hstack([np.vstack(sides), block_diag(*potentials)])


class _Search:
    """The best θ at each discount, for one behaviour."""

    def __init__(self, members: Family, seen: list[Seen]) -> None:
        self.members = members
        self.seen = seen
        self.any_level = any_anchor_level(members.at(members.stated))
        self.thetas: dict[float, Array] = {}
        self.residuals: dict[float, Array] = {}
        self.local = False

    def matching(self, discount: float) -> _Reproduction:
        return _Reproduction(self.members.at(discount), self.seen, self.any_level)

    def residual(self, discount: float) -> Array:
        """Its length is at most 1 if every row is within its bound."""
        if discount not in self.residuals:
            found = self._best(discount)
            self.thetas[discount] = found.theta
            self.residuals[discount] = found.residual / len(found.residual) ** 0.5
        return self.residuals[discount]

    def misfit(self, discount: float) -> float:
        return norm(self.residual(discount))

    def _best(self, discount: float) -> Mismatch:
        matching = self.matching(discount)
        self.local |= not matching.linear
        found = []
        for start in [self.members.features.origin] if matching.linear else self.members.starts(discount, self.thetas):
            with suppress(Unsolved):
                found.append(matching.best(start, *self.members.bounds(discount)))
                if norm(found[-1].residual) <= _SHARPER:
                    break
        if not found:
            raise Unsolved(f"the model could not be solved at β = {discount:.6g}")
        return min(found, key=lambda each: norm(each.residual))

    def points(self) -> list[float]:
        """Those of the grid and the roots of the pencil."""
        members = self.members
        points = grid(*members.searched, [members.stated, *self._roots()])
        for point in members.outwards(points):
            self.residual(point)
        return points

    def _roots(self) -> list[float]:
        rows = sum(int(each.pairs.sum()) for each in self.seen)
        columns = self.members.features.size + len(self.seen) * len(self.seen[0].pairs)
        low, high = self.members.searched
        inner = np.array([2 * low + high, low + 2 * high]) / 3
        if rows * columns > _PENCIL_CELLS or not (first := self.matching(inner[0])).linear:
            return []
        both = [each.pencil(self.members.features.origin) for each in (first, self.matching(inner[1]))]
        slope = (both[1] - both[0]) / (inner[1] - inner[0])
        return rank_drops(both[0] - inner[0] * slope, slope)

    def fit(self, discount: float) -> DiscountFit:
        """In as few digits as leave its policy as it is."""
        self.residual(discount)
        theta = self.thetas[discount]
        temperature = self.members.model.problem.temperature
        wanted = np.concatenate([np.exp(each.logs[each.pairs] / temperature) for each in self.seen])
        policy = self.matching(discount).policies(theta)
        for short, entries in shortened(discount, theta):
            if np.abs(self.matching(short).policies(entries) - policy).max() <= EXACT_RESIDUAL:
                break
        return self.members.fit(short, entries, float(np.abs(policy - wanted).max()))

    def loosened(self, discount: float) -> "_Search | None":
        """With the rounding and printing of the features and transitions too, which the fit at one β measures."""
        matching, theta = self.matching(discount), self.thetas[discount]
        model = matching.analysis.model
        features = named_features(model)
        common = printing_of_fit(model, theta) + rounding_error(features.precision) * features.magnitude(theta)
        wider = []
        for seen, solver, own in zip(self.seen, matching.solvers, matching.classes, strict=True):
            policy, value, _ = solver.solve(own.value(theta))
            errors = (
                common + printing_of_moves(solver.mdp, value) + rounding_error(solver.mdp.precision) * np.ptp(value)
            )
            errors = np.where(solver.mdp.available, errors, 0)
            signs = np.random.default_rng(0).choice([-1, 1], (*errors.shape, BEYOND_ROUNDING))
            spread = solver.temperature * np.abs(solver.response(policy, errors[:, :, None] * signs)).max(axis=2)
            wider.append(seen._replace(bounds=seen.bounds + errors + spread))
        widens = any((new.bounds > 2 * old.bounds)[old.pairs].any() for new, old in zip(wider, self.seen, strict=True))
        return _Search(self.members, wider) if widens else None

    @property
    def has_full_precision(self) -> bool:
        floor = EXACT_RESIDUAL * self.members.model.problem.temperature
        return all(each.bounds[each.pairs].max() <= (1 + _SHARPER) * floor for each in self.seen)


def exact_set(analysis: Analysis) -> DiscountSet:
    members = family(analysis)
    source, seen = given_behaviour(analysis)
    search = _Search(members, seen)
    found = _found(search, source)
    if not found.pieces and source in ("policy", "q") and (wider := search.loosened(_nearest(search))):
        found = max(found, _found(wider, source), key=lambda each: len(each.pieces))
    if source == "any" and not found.is_whole:
        raise Missing("`data`, `recovered` or values of `parameters`")
    return found._replace(unused_environments=len(seen) <= len(members.model.problem.environments))


def _found(search: _Search, source: Source) -> DiscountSet:
    members = search.members
    points = search.points()
    loose = [_measured(search, piece, 1.0) for piece in near_zero(search.residual, points, 1.0)]
    sharp = [_measured(search, piece, _SHARPER) for piece in near_zero(search.residual, points, _SHARPER)]
    parts = _sharpened(search, loose, sharp) if search.has_full_precision else loose
    if not parts and _fits_alike(search, points):
        parts = [_Part(members.searched, is_spot=False)]
    single = len(parts) == 1 and parts[0].is_point
    pieces = [part.piece for part in parts]
    found = DiscountSet(source, members.searched, pieces, _root(search, pieces[0]) if single else None)
    surely_several = len(sharp) > 1 or not all(part.is_spot for part in parts) or found.is_whole
    return found._replace(
        fits=tuple(map(search.fit, _shown(search, found))),
        curve=tuple((point, search.misfit(point)) for point in sorted(search.residuals)),
        blurred=bool(parts) and not single and not surely_several,
        local=search.local,
    )


def _sharpened(search: _Search, loose: list[_Part], sharp: list[_Part]) -> list[_Part]:
    """Where the input has every digit, a part gives way to those within it that fit to the solver's own error."""
    parts = []
    for outer in loose:
        low, high = outer.piece
        inner = [part for part in sharp if part.piece[0] <= high and low <= part.piece[1]]
        parts += [_Part((_root(search, part.piece),) * 2, True) if part.is_point else part for part in inner] or [outer]
    return parts


def _shown(search: _Search, found: DiscountSet) -> list[float]:
    if not found.pieces:
        return [_nearest(search)]
    return two_within(found.pieces, search.members.stated) if found.estimate is None else [found.estimate]


def _fits_alike(search: _Search, points: list[float]) -> bool:
    """Whether the class is equally far from the behaviour at every positive discount."""
    misfits = [search.misfit(point) for point in points if point > DISCOUNT_BLUR]
    return len(misfits) > 1 and np.ptp(misfits) <= 1 and min(misfits) <= min(map(search.misfit, points)) + 1


def _measured(search: _Search, piece: Piece, tolerance: float) -> _Part:
    """Along a true interval of roots, the misfit does not rise."""
    low, high = piece
    if high - low <= DISCOUNT_RESOLUTION:
        return _Part(piece, is_spot=True)
    squares = [search.misfit(low + share * (high - low)) ** 2 for share in (1 / 4, 1 / 2, 3 / 4)]
    return _Part(piece, bool(np.ptp(squares) > FLAT_MISFIT * abs(tolerance**2 - min(squares))))


def _root(search: _Search, piece: Piece) -> float:
    """The stated discount or an end of the range, if either is in the piece."""
    low, high = piece
    known = [point for point in (search.members.stated, *search.members.searched) if low <= point <= high]
    return known[0] if known else round(shortest(search.residual, low, high), _DECIMALS)


def _nearest(search: _Search) -> float:
    for _ in range(_PARABOLAS):
        points = sorted(search.residuals)
        at = int(np.argmin([search.misfit(point) for point in points]))
        search.residual(shortest(search.residual, points[max(at - 1, 0)], points[min(at + 1, len(points) - 1)]))
    return min(search.residuals, key=search.misfit)
