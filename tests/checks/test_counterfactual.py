"""`counterfactual`."""

import numpy as np
import pytest
import scipy.sparse
from oracles.truth import policy_of, shaped
from pytest import approx
from small_models import (
    DENSE,
    TABLE,
    audit,
    scenario,
)

import irlcheck


def test_a_new_action_is_not_identified():
    report = audit(
        transitions=np.ones((3, 1, 1)),
        discount=0.9,
        available={2: False},
        anchor=0,
        anchor_reward=0,
        counterfactuals={"third": {"available": True}},
    )
    assert (report["shaping"].status, report["counterfactual"].status) == ("pass", "fail")
    assert report["counterfactual"].details["scenarios"]["third"]["identified"] is False


def test_a_free_constant_spoils_a_proportional_change():
    features = {"level": 1, "other": TABLE}
    assert scenario({"reward_scale": {0: 2}}, features=features)[1]["identified"] is False
    assert scenario({"discount": 0.5}, features=features)[1]["identified"] is True


def test_the_policy_gap_and_its_cause():
    feature, misfit = TABLE - TABLE[:, :1], np.zeros((10, 5))
    misfit[3, 2] = 2
    spec = {"features": {"f": feature}, "anchor": 0}
    status, found = scenario({"reward_shift": {2: 1}}, recovered={"contrasts": feature + misfit}, **spec)
    theta, shift = 1 + (feature * misfit).sum() / (feature**2).sum(), np.eye(5)[2]
    gap = np.abs(policy_of(DENSE, 0.95, feature + misfit + shift) - policy_of(DENSE, 0.95, theta * feature + shift))
    assert (status, found["max_policy_gap"]) == ("warn", approx(gap.max()))
    assert (found["responsible"][0]["state"], found["responsible"][0]["action"]) == ("3", "2")
    assert scenario({"reward_shift": {2: 1}}, recovered={"contrasts": feature}, **spec)[1]["max_policy_gap"] is None


def test_the_share_of_time_on_uncovered_pairs():
    spec = {"features": {"f": TABLE}, "covered": "state < 9", "recovered": {"theta": {"f": 1}}}
    status, found = scenario({"discount": 0.8}, **spec)
    moves = np.einsum("sa,ast->st", policy_of(DENSE, 0.8, TABLE), DENSE)
    visits = 0.2 * np.linalg.solve(np.eye(10) - 0.8 * moves.T, (np.arange(10) < 9) / 9)
    assert (status, found["identified"], found["uncovered_mass"]) == ("warn", True, approx(visits[9]))


def test_a_stated_rank_tolerance_does_not_loosen_a_scenario():
    features = {"bonus": shaped(DENSE, 0.95, np.arange(10.0))}
    assert scenario({"discount": 0.94}, features=features, tolerance={"rank": 0.01})[1]["identified"] is False


def test_a_policy_and_its_reward_give_one_share_of_uncovered_time():
    reward = (TABLE - TABLE[:, :1]) * (np.arange(10) < 9)[:, None]
    spec = {"anchor": 0, "anchor_reward": 0, "covered": "state < 9"}
    sources = {"reward": reward, "policy": policy_of(DENSE, 0.95, reward)}
    first, second = (scenario({"discount": 0.8}, recovered={k: v}, **spec)[1] for k, v in sources.items())
    assert first["uncovered_mass"] == approx(second["uncovered_mass"])


@pytest.mark.parametrize(("shocks", "status"), [(20, "fail"), (900, "fail")])
def test_a_partial_search_never_calls_a_scenario_identified(shocks, status):
    drift = scipy.sparse.diags_array([0.2, 0.6, 0.2], offsets=[-1, 0, 1], shape=(shocks, shocks)).tolil()
    drift[0, 0] = drift[-1, -1] = 0.8
    stay, go, changed = (scipy.sparse.kron(drift, [row] * 3) for row in ([0.6, 0.4, 0], [0, 0.3, 0.7], [0, 0.7, 0.3]))
    spec = {"transitions": [stay, go], "state_only": "all"}
    assert scenario({"transitions": {1: changed}}, **spec)[0] == status
    assert scenario({"reward_shift": {1: 1}}, **spec)[0] == "pass"


def test_no_fix_asks_to_fix_the_only_parameter():
    keys = {"transitions": [np.eye(3), np.roll(np.eye(3), 1, axis=1)], "discount": 0.9, "features": {"level": 1}}
    model = irlcheck.Model.from_arrays(**keys, counterfactuals={"tax": {"reward_scale": {1: 2}}})
    report = irlcheck.check(model)
    assert "`min` and `max`" in report["counterfactual"].fix and not any("level: {" in each.fix for each in report)
