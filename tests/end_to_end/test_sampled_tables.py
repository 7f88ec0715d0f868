"""A free table of rewards beside a panel: whether its estimate exists, and what sampling does to its predictions."""

import claims
import numpy as np
import pytest
from oracles.claims import outcomes
from oracles.truth import policy_of, shaped
from pytest import approx
from sampled import as_panel
from support import table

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


STATE_REWARD = np.repeat([[0.5], [-0.4], [1.0]], 2, axis=1)
RESTRICTIONS = [(REWARD, {"anchor": 0, "anchor_reward": 0}), (STATE_REWARD, {"state_only": "all"})]


def with_shaping(reward, keys):
    """A panel with the reward's own frequencies, and an estimate that fits it as well."""
    estimate = reward + shaped(TODAY, 0.9, np.array([0, 0.3, -0.3]))
    return estimate, audit(np.rint(1e5 * policy_of(TODAY, 0.9, reward)).astype(int), estimate, **keys)


@pytest.mark.parametrize(("reward", "keys"), RESTRICTIONS)
def test_a_lone_reward_that_fits_by_shaping_is_held_against_the_likeliest_table(reward, keys):
    estimate, report = with_shaping(reward, keys)
    found = report["counterfactual"].details["scenarios"]["storm"]
    gap = np.abs(policy_of(STORM, 0.9, estimate) - policy_of(STORM, 0.9, reward)).max()
    assert report["counterfactual"].status == "warn" and found["transfer"]["policy_gap"] == approx(gap, abs=1e-3)
    assert found["welfare_change"] == approx([welfare_change(reward)] * 2, abs=1e-2)
    assert "give the panel" not in report["span"].fix


@pytest.mark.parametrize(("reward", "keys"), RESTRICTIONS)
def test_such_a_reward_gives_no_outcome_if_the_table_is_too_large_to_fit(reward, keys, monkeypatch):
    monkeypatch.setattr(variants, "LARGEST_TABLE", 2)
    assert with_shaping(reward, keys)[1]["counterfactual"].details["scenarios"]["storm"]["welfare_change"] is None


def test_a_reward_that_only_noise_takes_off_its_restriction_passes():
    counts = np.rint(2000 * policy_of(TODAY, 0.9, STATE_REWARD)).astype(int)
    report = audit(counts, STATE_REWARD + 1e-3 * np.eye(3, 2), state_only="all")
    welfare = report.claims[-1]
    assert report.status == "pass" and welfare.interval[0] < welfare_change(STATE_REWARD) < welfare.interval[1]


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


def partly_covered(seed, states, covered_states, **keys):
    random = np.random.default_rng(seed)
    today, storm = random.dirichlet(np.ones(states), (2, 3, states))
    reward = np.repeat(random.normal(size=(states, 1)), 3, axis=1)
    covered = np.repeat(np.arange(states)[:, None] < covered_states, 3, axis=1)
    spec = {"discount": 0.9, "transitions": today, "covered": covered, "recovered": {"reward": reward}}
    keys |= {"anchor_reward": reward[:, 0]} if "anchor" in keys else {}
    model = Model.from_arrays(**spec, **keys, counterfactuals={"storm": {"transitions": storm}})
    return today, storm, irlcheck.check(model)["counterfactual"].details["scenarios"]["storm"]


@pytest.mark.parametrize(("covered_states", "identified"), [(4, True), (2, True), (1, False)])
def test_the_choices_of_other_states_can_identify_the_reward_of_one_that_is_never_seen(covered_states, identified):
    """Each covered state gives two comparisons, and five values have four differences."""
    assert partly_covered(0, 5, covered_states, state_only="all")[2]["identified"] == identified


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("keys", [{}, {"anchor": 0}, {"state_only": "all"}], ids=str)
def test_a_witness_under_partial_coverage_agrees_today_and_parts_as_it_says(seed, keys):
    today, storm, found = partly_covered(seed, 6, 2, **keys)
    first, second = (np.array(table(found["witness"][key])) for key in ("first", "second"))
    assert policy_of(today, 0.9, second)[:2] == approx(policy_of(today, 0.9, first)[:2])
    gap = np.abs(policy_of(storm, 0.9, second) - policy_of(storm, 0.9, first)).max()
    assert found["witness"]["policy_gap"] == approx(gap) and gap > 0.01
    assert "anchor" not in keys or second[:, 0] == approx(first[:, 0])
    assert "state_only" not in keys or np.ptp(second, axis=1) == approx(0, abs=1e-9)


def test_intervals_allow_for_the_bias_that_many_rewards_give_an_outcome():
    """With 100 rewards and 3,000 rows, the linear interval holds the true change in a third of panels."""
    assert np.mean([claims.state_table(10, 3000, seed) for seed in range(20)], axis=0)[1] >= 0.85
