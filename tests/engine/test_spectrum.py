"""Many indicator features take other paths than a few dense ones, and must give the same answers."""

import numpy as np
import pytest
from oracles.truth import random_transitions, shaped
from pytest import approx

import irlcheck
from irlcheck.engine.spectrum import Columns, analyse, analyse_weakest

COUNT = 300


def sparse_columns(seed):
    """Blocks of three, in a random order. Some hold a dependency, some a near one, and some are empty."""
    random = np.random.default_rng(seed)
    matrix = np.zeros((4 * COUNT // 3, COUNT))
    for at in range(COUNT // 3):
        block = random.normal(size=(4, 3))
        if at % 4 == 1:
            block[:, 2] = block[:, 0] - 2 * block[:, 1] + seed * (at % 8 == 1) * 1e-7 * random.normal(size=4)
        matrix[4 * at : 4 * at + 4, 3 * at : 3 * at + 3] = block * (at % 10 > 0)
    return matrix[:, random.permutation(COUNT)] * 10 ** random.uniform(-3, 3, COUNT)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("mixed", [False, True])
def test_the_spectrum_and_the_null_space(seed, mixed):
    matrix = sparse_columns(seed)
    if mixed:
        matrix = np.linalg.qr(np.random.default_rng(0).normal(size=(len(matrix),) * 2))[0] @ matrix
    size = np.linalg.norm(matrix, axis=0)
    _, values, turn = np.linalg.svd(matrix / np.where(size > 0, size, 1))
    spectrum = analyse(Columns.of(matrix)._replace(peak=None), 1e-12)
    rank = int(np.sum(values > 1e-12))
    assert (spectrum.rank, spectrum.values) == (rank, approx(values, abs=1e-12))

    found = spectrum.reduced()
    assert np.array_equal(found.directions[:, found.pivots], np.eye(COUNT - rank))
    assert np.array_equal(found.unidentified, np.linalg.norm(turn[rank:], axis=0) > 1e-5)
    assert (np.abs(matrix @ found.directions.T).max(axis=0) <= 1e-9 * np.abs(found.directions) @ size).all()
    assert np.count_nonzero(found.directions, axis=1).max() == 3


def test_an_indicator_for_each_pair_leaves_shaping_free():
    random, states = np.random.default_rng(0), COUNT // 3
    transitions = random_transitions(random, states, 3)
    reward = random.normal(size=(states, 3))
    model = irlcheck.Model.from_arrays(
        transitions=transitions,
        discount=0.9,
        features=np.eye(COUNT).reshape(states, 3, COUNT),
        recovered={"reward": reward},
        counterfactuals={"grant": {"reward_shift": {0: 1}}, "tax": {"reward_scale": {0: 2}}},
    )
    report = irlcheck.check(model, ["rank", "span", "shaping", "counterfactual"])
    assert report["rank"].details["rank"] == report["shaping"].details["rank"] == 2 * states
    assert report["span"].details["relative_residual"] == 0
    assert [each["identified"] for each in report["counterfactual"].details["scenarios"].values()] == [True, False]
    shaping = np.column_stack([shaped(transitions, 0.9, unit).ravel() for unit in np.eye(states)])
    null = [[row.get(name, 0) for name in model.features.names] for row in report["shaping"].details["null_directions"]]
    assert np.linalg.matrix_rank(np.vstack([shaping.T, null]), 1e-7) == np.linalg.matrix_rank(null) == states


@pytest.mark.parametrize("nullity", [0, 1, 3, 4, 5, 29])
def test_the_weakest_directions_alone_give_the_whole_null_space(nullity):
    random = np.random.default_rng(nullity)
    matrix = random.normal(size=(80, 30 - nullity)) @ np.linalg.qr(random.normal(size=(30, 30)))[0][nullity:]
    spectrum = analyse_weakest(Columns.of(matrix), 1e-9)
    scaled = spectrum.scaled[:, spectrum.rank :]
    assert scaled.T @ scaled == approx(np.eye(nullity), abs=1e-12)
    assert np.abs(matrix @ spectrum.null).max(initial=0) < 1e-12
