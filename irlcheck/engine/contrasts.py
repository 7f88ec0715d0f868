"""How features vary across the actions of a state, without choosing an anchor.

Measuring each pair from its state's mean gives the null space of X for every anchor, and one margin.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from irlcheck.arrays import Array
from irlcheck.engine import symmetric
from irlcheck.engine.spectrum import Columns
from irlcheck.engine.threads import in_parallel

_BLOCK_VALUES = 2**18  # a block stays in the processor's cache
_ROWS_PER_FEATURE = 32  # at least, in a block, so that its Gram matrix is small beside it
_SLAB_VALUES = 2**13  # BLAS multiplies a matrix this small on one thread
_NARROW = 64  # features; with more, the threads of BLAS pay for themselves


def variation(features: Array, covered: Array) -> Columns:
    """The (S, A, K) features less their mean over each state's covered pairs."""
    states, actions, count = features.shape
    choices = np.einsum("sa->s", covered, dtype=np.int32)
    used = covered if choices.min() > 1 else covered & (choices > 1)[:, None]
    choices = np.maximum(choices, 1)
    step = max(_BLOCK_VALUES // count, _ROWS_PER_FEATURE * count) // actions + 1
    everywhere = bool(used.all())

    def each_block(work: Callable[[slice, Array], Array]) -> list[Array]:
        """Apply `work` to blocks of states, in float64 and with unused pairs set to 0."""

        def one(part: slice) -> Array:
            block = features[part] if everywhere else np.where(used[part, :, None], features[part], 0)
            return work(part, block.astype(float, copy=False))

        return in_parallel(one, [slice(start, start + step) for start in range(0, states, step)])

    def grams(part: slice, block: Array) -> Array:
        """The raw sums of squares above the centred Gram matrix, which loses no more digits than a raw one."""
        raw = _gram(block.reshape(-1, count))
        weight = np.repeat(1 / np.sqrt(choices[part]), actions).reshape(-1, 1, actions)
        return np.vstack([np.diag(raw), raw - _gram((weight @ block)[:, 0])])

    def times(directions: Array) -> Array:
        def centred(part: slice, block: Array) -> Array:
            slabs, rest = _slabs(block.reshape(-1, count))
            image = np.concatenate([(slabs @ directions).reshape(-1, directions.shape[1]), rest @ directions])
            image = image.reshape(len(block), actions, -1)
            image -= (np.einsum("sad->sd", image) / choices[part, None])[:, None]
            return image

        images = np.concatenate(each_block(centred))
        return images.reshape(states * actions, -1) if everywhere else images[used]

    def peak() -> Array:
        return np.max(each_block(lambda _, block: np.abs(block).max(axis=(0, 1))), axis=0)

    sums = each_block(grams)
    total = reduce(np.add, sums)
    ceiling = float(np.max([each[0] for each in sums]) ** 0.5)
    return Columns(gram=total[1:], times=times, size=np.sqrt(total[0]), peak=peak, ceiling=ceiling)


def _slabs(rows: Array) -> tuple[Array, Array]:
    """A stack of short matrices, and the rows left over.

    Given a tall, narrow product, BLAS starts threads that cost more than they save and that fight with ours.
    """
    count = rows.shape[1]
    height = max(1, _SLAB_VALUES // count)
    cut = len(rows) // height * height if count <= _NARROW else 0
    return rows[:cut].reshape(-1, height, count), rows[cut:]


def _gram(rows: Array) -> Array:
    slabs, rest = _slabs(rows)
    return (slabs.transpose(0, 2, 1) @ slabs).sum(axis=0) + symmetric.gram(rest)
