"""I − β P_π, written out for one policy after another."""

from functools import cached_property

import numpy as np

from irlcheck.arrays import Array, Sparse
from irlcheck.engine.dense_moves import Dense
from irlcheck.engine.graph import rows_of, with_entries
from irlcheck.engine.mdp import Mdp


class PolicyMatrices:
    """Each is a dense array if the model is `small` or its transitions are dense."""

    def __init__(self, mdp: Mdp, small: bool) -> None:
        self.mdp = mdp
        self.small = small
        self.recurs = False  # a template costs several matrices, so the first is built without one

    def under(self, policy: Array, transposed: bool) -> Sparse:
        if isinstance(self.mdp.transitions, Dense):
            matrix = self._from_table(self.mdp.transitions, policy)
        elif self.small:
            matrix = self._from_moves(policy)
        else:
            matrix = self._template.under(policy) if self.recurs else self._by_product(policy)
            self.recurs = True
            return matrix.T.tocsr() if transposed else matrix
        return matrix.T if transposed else matrix

    def _from_table(self, transitions: Dense, policy: Array) -> Array:
        matrix = transitions.under(policy)
        matrix *= np.where(self.mdp.terminal, 0, -self.mdp.discount)
        matrix.flat[:: len(policy) + 1] += 1
        return matrix

    def _from_moves(self, policy: Array) -> Array:
        states, actions = policy.shape
        pair, successor, probability = self._live_moves
        cells = pair // actions * states + successor
        moves = np.bincount(cells, policy.ravel()[pair] * probability, states**2)
        return np.eye(states) - moves.reshape(states, states)

    @cached_property
    def _live_moves(self) -> tuple[Array, Array, Array]:
        """The pair, the successor and β times the probability of each move that does not end the episode."""
        matrix = self.mdp.transitions.matrix
        live = ~self.mdp.terminal[matrix.indices]
        return rows_of(matrix)[live], matrix.indices[live], self.mdp.discount * matrix.data[live]

    def _by_product(self, policy: Array) -> Sparse:
        from scipy.sparse import csr_array, eye_array

        states, actions = policy.shape
        positions = np.arange(states * actions + 1, dtype=np.int32)
        mixing = csr_array((self.mdp.discount * policy.ravel(), positions[:-1], positions[::actions].copy()))
        mixing.eliminate_zeros()  # a policy that is sure of its action needs no other row
        moves = mixing @ self.mdp.transitions.matrix
        moves.data[self.mdp.terminal[moves.indices]] = 0
        return eye_array(states, format="csr") - moves

    @cached_property
    def _template(self) -> "_Template":
        return _Template(self.mdp)


class _Template:
    """I − β P_π has its entries in the same places for every π, and they are linear in π."""

    def __init__(self, mdp: Mdp) -> None:
        from scipy.sparse import csr_array, eye_array

        states, actions = mdp.available.shape
        moves = mdp.successors(np.arange(states * actions))
        by_state = csr_array((moves.data, moves.indices, moves.indptr[::actions]), shape=(states, states))
        self.places = by_state + eye_array(states, format="csr")
        self.places.sort_indices()
        self.places.data = np.arange(self.places.nnz, dtype=self.places.indices.dtype)
        self.diagonal = self.places.diagonal()
        place = self.places[rows_of(by_state), moves.indices] if moves.nnz else moves.indices
        self.slopes = csr_array((-mdp.discount * moves.data, place, moves.indptr), (moves.shape[0], self.places.nnz)).T

    def under(self, policy: Array) -> Sparse:
        entries = self.slopes @ policy.ravel()
        entries[self.diagonal] += 1
        system = with_entries(self.places, entries).copy()
        system.eliminate_zeros()
        return system
