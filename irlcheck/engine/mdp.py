"""One environment's dynamics: the operator M h = β P h − h, and its rows for the solvers that need them."""

import numpy as np

from irlcheck.arrays import Array, Sparse, any_action
from irlcheck.engine import graph
from irlcheck.engine.horizon import Horizon
from irlcheck.engine.transitions import Transitions
from irlcheck.thresholds import RESOLUTION

_GLANCES = 5  # products with P; a set that still shrinks after these may do so one state at a time


class Mdp:
    """`available` is (S, A). A state with no available action has ended, and its value is 0."""

    def __init__(self, transitions: Transitions, discount: float, available: Array) -> None:
        self.transitions = transitions
        self.discount = discount
        self.available = available
        self.precision = transitions.precision
        self.terminal = ~any_action(available)
        # Estimated transitions leave some pairs without moves, which matters only to an agent who looks ahead.
        self.known = available & transitions.known if discount else available

    @property
    def complete(self) -> bool:
        """Whether every available pair's moves are known."""
        return bool(np.array_equal(self.known, self.available))

    @property
    def discounts(self) -> Array:
        """(S, A): β times each row's sum, which is less than 1 in an environment that has a smaller discount."""
        return self.discount * self.transitions.expect(np.ones(len(self.terminal)))

    def restricted_to(self, pairs: Array) -> "Mdp":
        return Mdp(self.transitions, self.discount, pairs)

    def reachable_from(self, states: Array) -> "Mdp":
        """The part that can matter to behaviour in `states`."""
        if (states | self.terminal).all():
            return self
        if self.discount == 0:
            return self.restricted_to(self.available & states[:, None])
        reached = self.transitions.reachable(self.available, states)
        return self.restricted_to(self.available & reached[:, None])

    def expect(self, values: Array) -> Array:
        """β P h: from (S,) to (S, A), or from (S, K) to (S, A, K)."""
        return self.discount * self.transitions.expect(self._live(values))

    def arrivals(self, weights: Array) -> Array:
        """β Pᵀ w, the transpose of `expect`."""
        return self._live(self.discount * self.transitions.arrivals(weights))

    def _live(self, values: Array) -> Array:
        """With 0 in the terminal states."""
        return np.where(self.terminal, 0, values.T).T if self.terminal.any() else values

    def shape(self, potential: Array) -> Array:
        """(S, A): M h, and 0 where the pair is not available."""
        return np.where(self.available, self.expect(potential) - potential[:, None], 0)

    def successors(self, pairs: Array) -> Sparse:
        """The rows of P for the numbered `pairs`, without the moves into terminal states."""
        rows = self.transitions.rows(pairs)
        if self.terminal.any():
            rows.data[self.terminal[rows.indices]] = 0
            rows.eliminate_zeros()
        return rows

    def shaping(self, pairs: Array) -> Sparse:
        """The rows of M for the numbered `pairs`, with a column for every state."""
        rows = self.successors(pairs)
        rows.data *= self.discount
        return rows - graph.one_hot(pairs // self.available.shape[1], len(self.terminal))

    def determines_potential(self, pairs: Array) -> bool:
        """Whether the structure of the (S, A) `pairs` alone shows that M h = 0 on them needs h = 0."""
        return bool((any_action(pairs) | self.terminal).all()) and self._fades(pairs)

    def confines_potential(self, pairs: Array) -> bool:
        """The same of h in the states that the (S, A) `pairs` touch: they lead to no state that has none of them."""
        outside = ~any_action(pairs) & ~self.terminal
        return not (outside.any() and self.transitions.leading_to(outside)[pairs].any()) and self._fades(pairs)

    def plainly_endless(self, pairs: Array) -> bool:
        """Whether a quick search finds states that the (S, A) `pairs` can keep to for ever, undiscounted."""
        inside = any_action(pairs)
        for _ in range(_GLANCES):
            staying = inside & any_action(pairs & (self.expect(inside.astype(float)) >= 1 - RESOLUTION))
            if np.array_equal(staying, inside):
                return bool(inside.any())
            inside = staying
        return False

    def _fades(self, pairs: Array) -> bool:
        """Whether the far future counts for nothing to someone who keeps to the (S, A) `pairs`."""
        if self.discount < 1 or isinstance(self.transitions, Horizon):
            return True
        return bool(self.transitions.reaching(pairs, ~any_action(pairs)).all())
