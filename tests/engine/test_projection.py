"""The shortcuts that large models take, against dense algebra."""

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import block_diag, csr_array, vstack
from scipy.sparse.csgraph import connected_components
from shapes import SHAPES, shaped
from support import solver_of

import irlcheck
from irlcheck import Model
from irlcheck.engine import graph, least_squares, null_space, preconditioners, projection


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(projection, "_MANY_STATES", 0)
    monkeypatch.setattr(least_squares, "_SHARED_ENTRIES", 0)
    for limit in ("_ALWAYS_FACTORISE", "_NARROW"):
        monkeypatch.setattr(preconditioners, limit, 0)
    monkeypatch.setattr(preconditioners, "_COARSEST", 50)


def setting(shape):
    spec = SHAPES[shape](400, 0.9999)
    return spec, np.random.default_rng(0).normal(size=(spec["states"], 4, 3))


def shaping_check(spec, features):
    return irlcheck.check(Model.from_arrays(**spec, features=features), ["shaping"])["shaping"]


def dense_margin(spec, features):
    live = np.setdiff1d(np.arange(spec["states"]), spec.get("terminal", []))
    shaping = np.vstack([(spec["discount"] * p.toarray() - np.eye(p.shape[0]))[live] for p in spec["transitions"]])
    frame = np.linalg.qr(shaping[:, live])[0]
    raw = features[live].transpose(1, 0, 2).reshape(len(frame), -1)
    return np.linalg.svd((raw - frame @ (frame.T @ raw)) / np.linalg.norm(raw, axis=0), compute_uv=False)[-1]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_rough_projection_gives_the_margin_to_eight_digits(shape, monkeypatch):
    spec, features = setting(shape)
    features[:, :, 0] -= 100
    monkeypatch.delattr(projection.Projected, "matrix")
    assert shaping_check(spec, features).details["margin"] == approx(dense_margin(spec, features), rel=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("gap", [0, 1e-6, 1e-2])
def test_a_direction_near_shaping_is_measured_in_full(shape, gap):
    spec, features = setting(shape)
    slope = np.linspace(0, 100, len(features))
    features[:, :, 2] = features[:, :, 0] + shaped(spec, slope) + gap * features[:, :, 2]
    result = shaping_check(spec, features)
    assert result.status == {0: "fail", 1e-6: "warn", 1e-2: "pass"}[gap]
    assert result.details["margin"] == approx(dense_margin(spec, features), rel=1e-4, abs=1e-10)


def test_a_rough_solve_that_stops_far_too_soon_is_found_out(monkeypatch):
    spec, features = setting("random")
    features[:, :, 2] = shaped(spec, features[:, 0, 2])
    refine = least_squares.Iteration._refine
    monkeypatch.setattr(least_squares.Iteration, "_refine", lambda *given: given[-1].hasty or refine(*given))
    assert shaping_check(spec, features).details["null_directions"] == [approx({"feature_2": 1})]


@pytest.mark.parametrize(("gap", "dimension", "thin"), [(0, 2, False), (1e-6, 1, True), (1e-1, 1, False)])
def test_a_block_of_repeated_rows_is_decomposed(gap, dimension, thin, monkeypatch):
    distinct = np.array([[1, -2, 1, 0], [0, 1, -2, 1], [1 + gap, -1 - 2 * gap, -1, 1 + gap]]) / 4
    matrix = vstack([csr_array(distinct)] * 500, format="csr")
    monkeypatch.setattr(null_space, "_DENSE_CELLS", 100)
    monkeypatch.delattr(null_space, "LargeBlock")
    space = null_space.null_space(matrix, np.finfo(float).eps)
    assert (space.dimension, space.exact, space.thin) == (dimension, True, thin)
    assert matrix @ space.examples == approx(0, abs=1e-12)


@pytest.mark.parametrize("links", [3, 30])
def test_joining_a_sample_of_the_links_first_gives_the_same_classes(links, monkeypatch):
    monkeypatch.setattr(graph, "_MANY_LINKS", 10)
    first, steps = np.random.default_rng(links).integers(300, size=(2, 300 * links))
    second = (first + 20 * steps) % 300
    whole = csr_array((np.ones(len(first)), (first, second)), shape=(310, 310))
    assert graph.components(first, second, 310).tolist() == connected_components(whole, directed=False)[1].tolist()


def test_the_states_that_a_reset_leads_to_do_not_stall_the_diagonal(monkeypatch):
    spec = SHAPES["chain"](20_000, 0.95)
    features = np.random.default_rng(0).normal(size=(20_000, 4, 3))
    features[:, :, 2] = shaped(spec, np.array([100.0, -66, *[0] * 19_998]))
    monkeypatch.setattr(least_squares, "_LEAST_PROGRESS", 1e6)
    monkeypatch.delattr(least_squares, "_normal_matrix")
    assert shaping_check(spec, features).details["null_directions"] == [approx({"feature_2": 1})]


def test_two_clusters_that_barely_touch_get_their_margin_to_eight_digits():
    """Their difference is a slow direction, which a hasty solve with the diagonal does not notice."""
    spec, features = setting("random")
    halves = [block_diag([moves, moves], format="csr") for moves in spec["transitions"]]
    spec |= {"states": 800, "transitions": halves, "discount": 0.999999}
    features = np.concatenate([features, features[::-1] + 0.01])
    assert shaping_check(spec, features).details["margin"] == approx(dense_margin(spec, features), rel=1e-8)


@pytest.mark.parametrize("states", [3, 30])
@pytest.mark.parametrize(("second", "hidden"), [(1, True), (0, False), (-1, False), (2, False)])
def test_without_discounting_a_constant_is_shaping_only_if_every_path_is_as_long(second, hidden, states):
    here = np.arange(states)
    moves = [np.eye(states)[np.clip(here + step, 0, states - 1)] for step in (1, second)]
    mdp = solver_of(Model.from_arrays(transitions=moves, discount=1, terminal=[states - 1])).mdp
    assert projection.Projection(mdp, mdp.available).hides_constant == hidden
    assert mdp.plainly_endless(mdp.available) == (second < 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_many_columns_at_once_are_split_as_a_dense_solve_splits_them(shape):
    spec = SHAPES[shape](400, 0.9999)
    mdp = solver_of(Model.from_arrays(**spec)).mdp
    shaping = mdp.shaping(np.flatnonzero(mdp.available)).toarray()
    rewards = 10 + np.random.default_rng(0).normal(size=(len(shaping), 60))
    visible, potential = projection.Projection(mdp, mdp.available).split(rewards)
    assert visible == approx(rewards - shaping @ np.linalg.lstsq(shaping, rewards)[0], abs=1e-7)
    assert visible + shaping @ potential == approx(rewards, abs=1e-8)
