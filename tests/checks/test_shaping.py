"""`shaping`."""

import numpy as np
import pytest
from oracles.truth import TWO_ROOMS, policy_of, shaped
from pytest import approx
from small_models import (
    audit,
    rooms,
)

import irlcheck
from irlcheck import Model


def test_pure_shaping_passes_rank():
    feature = np.array([[0, 0.9], [-1, -0.1]])
    report = irlcheck.check(rooms(features={"bonus": feature}))
    assert (report["rank"].status, report["shaping"].status) == ("pass", "fail")
    assert dict(report["shaping"].details["potentials"][0]) == approx({"0": 0, "1": 1})
    assert policy_of(TWO_ROOMS, 0.9, 7 * feature) == approx(np.full((2, 2), 0.5))


@pytest.mark.parametrize("anchor", [0, 1])
def test_float32_shaping_near_discount_one(anchor):
    moves, potential = np.float32([np.eye(2), [[0, 1], [1, 0]]]), np.float32([0.3, 1.1])
    feature = shaped(moves, np.float32(0.9999), potential)
    assert feature.dtype == np.float32
    assert audit(transitions=moves, discount=0.9999, anchor=anchor, features={"f": feature})["shaping"].status == "fail"


def test_unseen_moves_never_fail_a_feature_that_they_could_identify():
    data = {"state": [0, 0, 1], "action": [0, 1, 0], "next_state": [0, 1, 0]}
    features = {"unseen": np.array([[0, 0], [0, 1.0]]), "seen": np.array([[0, 1.0], [0, 0]])}
    spec = {"transitions": "estimate", "discount": 0.9, "data": data}
    assert irlcheck.check(Model.from_arrays(features=features, **spec))["shaping"].status == "warn"
    twins = {"a": features["seen"], "b": features["seen"]}
    assert irlcheck.check(Model.from_arrays(features=twins, **spec))["shaping"].status == "fail"


@pytest.mark.parametrize(("gap", "status"), [(1e-6, "warn"), (1e-2, "pass")])
def test_a_thin_margin_on_the_covered_pairs_alone_rests_on_the_others(gap, status):
    """Only the uncovered third action shows plainly that `place` is no shaping."""
    first = np.array([[0.5, 0.5], [0.5, 0.5]])
    moves = np.array([first, first + np.array([gap, -gap]), np.eye(2)])
    covered = np.array([[True, True, False]] * 2)
    spec = {"axes": ["action", "state", "next_state"], "actions": 3, "discount": 0.9, "covered": covered}
    report = irlcheck.check(Model.from_arrays(transitions=moves, features={"place": "state"}, **spec))
    assert report.ok and report["shaping"].status == status
    assert ("never observed" in report["shaping"].summary) == (status == "warn")


@pytest.mark.parametrize(("elsewhere", "opening"), [(1, "These data cannot"), (0, "No behaviour can")])
def test_a_feature_of_a_state_that_is_never_reached_is_blamed_on_the_data(elsewhere, opening):
    """Each room keeps whoever is in it, and only the first is covered."""
    features = {"push": [[0, 1], [0, 1]], "far": [[0, 0], [0, elsewhere]]}
    spec = {"transitions": np.array([np.eye(2)] * 2), "discount": 0.9, "features": features}
    result = audit(**spec, covered=[[True, True], [False, False]])["shaping"]
    assert (result.status, result.summary) == ("fail", f"{opening} identify far.")
    assert ("Collect data" in result.fix) == bool(elsewhere) == (audit(**spec)["shaping"].status == "pass")
