"""A free table of rewards beside a panel: whether its estimate exists, and what sampling does to its predictions."""

import numpy as np
import pytest
from oracles.claims import outcomes
from oracles.truth import policy_of, shaped
from pytest import approx
from sampled import as_panel

import irlcheck
from irlcheck import Model
from irlcheck.analysis import variants

RANDOM = np.random.default_rng(3)
TODAY, STORM = RANDOM.dirichlet(np.full(3, 0.5), (2, 2, 3))
REWARD = np.array([[0, 0.5], [0, -0.4], [0, 1.0]])
START = np.full(3, 1 / 3)
POLICY = policy_of(TODAY, 0.9, REWARD)


def audit(counts, reward, **keys):
    spec = {"discount": 0.9, "transitions": TODAY, "initial": START, "data": as_panel(counts)}
    spec |= {"recovered": {"reward": reward}, "counterfactuals": {"storm": {"transitions": STORM}}}
    return irlcheck.check(Model.from_arrays(**spec, **keys))


def trained(counts):
    """The table with the panel's frequencies that is 0 at action 0."""
    logs = np.log(np.maximum(counts / counts.sum(axis=1, keepdims=True), 1e-9))
    return logs + shaped(TODAY, 0.9, np.linalg.solve(np.eye(3) - 0.9 * TODAY[0], logs[:, 0]))


def anchored(counts):
    return audit(counts, trained(counts), anchor=0, anchor_reward=0)


def welfare_change(reward):
    return outcomes(STORM, 0.9, reward, START)[0] - outcomes(TODAY, 0.9, reward, START)[0]


def test_a_pair_that_is_never_chosen_leaves_no_prediction():
    report = anchored(np.array([[40, 60], [50, 0], [30, 70]]))
    assert report["counterfactual"].status == "warn"
    assert "state 1, action 1" in report["counterfactual"].findings[0].witness
    assert {claim.standing for claim in report.claims} == {"undecided"}


def test_the_error_of_an_outcome_is_its_spread_over_panels():
    random = np.random.default_rng(0)
    spread = np.std([welfare_change(trained(random.multinomial(2000, POLICY))) for _ in range(500)])
    report = anchored(np.rint(2000 * POLICY).astype(int))
    welfare = report.claims[-1]
    assert report["counterfactual"].status == "pass" and welfare.rests_on == ()
    assert welfare.standard_error == approx(spread, rel=0.1)
    assert welfare.interval[0] < welfare_change(REWARD) < welfare.interval[1]


def test_a_table_too_large_to_fit_says_that_its_error_is_unknown(monkeypatch):
    monkeypatch.setattr(variants, "LARGEST_TABLE", 5)
    welfare = anchored(np.rint(2000 * POLICY).astype(int)).claims[-1]
    assert welfare.interval is None and "error could not be measured" in welfare.rests_on[0]


@pytest.mark.parametrize(
    ("counts", "exists"),
    [([[30, 20], [20, 30], [9, 0]], True), ([[30, 0], [0, 30], [9, 0]], False)],
)
def test_a_state_reward_can_have_an_estimate_although_a_pair_is_never_chosen(counts, exists):
    """Action 0 leads to state 0, and action 1 to the next state. States 0 and 2 offer the same two ways."""
    moves = np.eye(3)[[[0, 0, 0], [1, 2, 1]]]
    spec = {"discount": 0.9, "transitions": moves, "state_only": "all", "data": as_panel(counts)}
    report = irlcheck.check(Model.from_arrays(**spec, counterfactuals={"storm": {"transitions": STORM}}))
    assert any("no finite estimate" in each.cause for each in report["counterfactual"].findings) != exists
    assert report.claims[0].standing == ("identified" if exists else "undecided")


def test_a_restricted_table_that_fits_badly_is_told_that_it_may_be_too_narrow():
    report = audit([[900, 100], [100, 900], [900, 100]], np.zeros((3, 2)), state_only="all")
    assert "`state_only` is too narrow" in report["fit"].fix
