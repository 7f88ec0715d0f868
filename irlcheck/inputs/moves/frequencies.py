"""Probabilities of moves as a panel's frequencies."""

import numpy as np

from irlcheck.arrays import EPS, Array
from irlcheck.engine.laws import StepShares
from irlcheck.engine.transitions import Listed
from irlcheck.inputs.panels.calendar import DENSE_SLOTS
from irlcheck.inputs.syntax.document import Node
from irlcheck.model.evidence import Panel


def panel_with_moves(node: Node, panel: Panel | None) -> Panel:
    if panel is None:
        raise node.error("`estimate` needs `data`")
    if panel.successor.max(initial=-1) < 0:
        raise node.error(
            "`estimate` found no move in `data`; it needs a `next_state` column, "
            "or `id` and `period` with periods that step by 1"
        )
    return panel


def frequencies(shape: tuple[int, int], pair: Array, successor: Array) -> Listed:
    """Of the moves pair[i] → successor[i], among which a successor of −1 was not observed."""
    states, actions = shape
    slots = (states + 1) * states * actions
    keys: Array = pair.astype(np.int32 if slots <= np.iinfo(np.int32).max else np.int64)
    keys *= states + 1
    keys += successor
    keys += 1
    if slots <= DENSE_SLOTS * len(keys):
        counts = np.zeros(slots, dtype=int)
        np.add.at(counts, keys, 1)  # `bincount` would first copy the keys to 64 bits
        keys = np.flatnonzero(counts)
        counts = counts[keys]
    else:
        keys, counts = np.unique(keys, return_counts=True)
    seen = keys % (states + 1) > 0
    pair, successor = np.divmod(keys[seen] - 1, states + 1)
    totals = np.bincount(pair, counts[seen], states * actions)
    return Listed(shape, pair, successor, counts[seen] / totals[pair], EPS, totals.reshape(shape))


def step_frequencies(lengths: Array, cut_short: Array) -> StepShares:
    """The maximum-likelihood estimate. A move that may have been `cut_short` shows only its least length."""
    every = np.bincount(lengths)
    ended = np.bincount(lengths[~cut_short], minlength=len(every))
    at_risk = ended + len(lengths) - np.cumsum(every)
    stopping = np.append(ended[:-1] / at_risk[:-1], 1)
    reaching = np.append(1, np.cumprod(1 - stopping[:-1]))
    return StepShares(reaching * stopping, EPS, at_risk)
