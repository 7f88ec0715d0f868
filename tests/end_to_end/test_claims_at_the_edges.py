"""The table of claims where coverage is partial, or the estimate, the bounds or the scenario is unusual."""

import numpy as np
import pandas as pd
import pytest
from oracles.claims import outcomes
from oracles.truth import TWO_ROOMS, policy_of, simulate
from pytest import approx

import irlcheck
from irlcheck import Model

ROOMS = {"states": {"x": 2}, "actions": 2, "transitions": TWO_ROOMS, "discount": 0.95}
ENTRY = ROOMS | {"utility": {0: "scrap * x", 1: "-upkeep - entry * (1 - x)"}}
REWARD = np.array([[0, -3.2], [0, -0.2]])  # at the scrap value 0
POLICY = policy_of(TWO_ROOMS, 0.95, REWARD)
HALF = {"it": {"parameters": {"entry": "entry / 2"}}}
FIRST_ROOM = [[True, True], [False, False]]
BOUNDS = {"min": 0, "max": 2}


def audit(spec, **more):
    return irlcheck.check(Model.from_arrays(**spec | more))


def entry(scrap, **more):
    return audit(ENTRY | {"parameters": {"upkeep": 0.2, "entry": 3, "scrap": scrap}}, **more)


def rows(report):
    return {claim.subject: claim for claim in report.claims}


def scenario(report):
    return report["counterfactual"].details["scenarios"]["it"]


def panel(people):
    return pd.DataFrame(simulate(TWO_ROOMS, POLICY, people, 10, 0)).rename(
        columns={"state": "x", "next_state": "next_x"}
    )


def test_a_new_action_earns_the_reward_of_its_state():
    moves, reward, start = TWO_ROOMS[[0, 1, 1]], np.repeat([[5.0], [6.0]], 3, axis=1), np.full(2, 0.5)
    spec = ROOMS | {"actions": 3, "transitions": moves, "available": {2: False}, "state_only": "all"}
    maps = {"a": reward, "b": reward + 1}
    found = scenario(audit(spec, recovered={"rewards": maps}, counterfactuals={"it": {"available": True}}))
    later, today = outcomes(moves, 0.95, reward, start), outcomes(TWO_ROOMS, 0.95, reward[:, :2], start)
    assert found["welfare_change"] == approx([later[0] - today[0]] * 2)
    assert found["share_change"]["2"] == approx([later[3]] * 2)
    assert found["transfer"]["policy_gap"] == approx(0, abs=1e-9)


def test_a_new_action_with_unknown_moves_is_not_identified():
    spec = {"transitions": "estimate", "actions": 3, "available": {2: False}, "data": panel(30)}
    assert scenario(entry({"fixed": 0}, **spec, counterfactuals={"it": {"available": True}}))["identified"] is None


def test_a_change_in_shares_needs_those_of_today():
    closed = {"it": {"available": [[True, False], [True, True]]}}
    found = scenario(audit(ROOMS, covered=FIRST_ROOM, recovered={"reward": REWARD}, counterfactuals=closed))
    assert (found["identified"], found["share_change"]["1"]) == (True, [None, None])


def test_a_range_is_not_searched_among_theta_that_change_the_covered_choices():
    report = entry({"value": 0} | BOUNDS, covered=FIRST_ROOM, counterfactuals=HALF)
    found = scenario(report)
    assert found["share_change"] is None
    for theta in (found["witness"]["first_theta"], found["witness"]["second_theta"]):
        reward = np.array([[0, -theta["upkeep"] - theta["entry"]], [theta["scrap"], -theta["upkeep"]]])
        assert policy_of(TWO_ROOMS, 0.95, reward) == approx(POLICY)


def test_a_constant_feature_does_not_withhold_the_other_values():
    utility = {0: "level + wear * (x > 0) + rest", 1: "level + wear * (x > 0) + 0.3 * x"}
    moves = np.eye(4)[[[0, 1, 3, 0], [0, 3, 1, 1]]]
    x = np.arange(4)
    policy = policy_of(moves, 0.95, np.column_stack([-0.27 * (x > 0) - 0.09, -0.27 * (x > 0) + 0.3 * x]))
    spec = ROOMS | {"states": {"x": 4}, "transitions": moves, "utility": utility}
    found = rows(audit(spec, parameters=["level", "wear", "rest"], recovered={"policy": policy}))
    assert (found["wear"].low, found["rest"].low) == approx((-0.27, -0.09))


def test_the_anchor_settles_what_a_policy_leaves_open():
    found = rows(entry(0, anchor=0, anchor_reward="2 * x", recovered={"policy": POLICY}))
    assert [found[name].low for name in ("upkeep", "entry", "scrap")] == approx([0.1, 5, 2])


@pytest.mark.parametrize(
    "more",
    [
        {"anchor": 0, "anchor_reward": "2 * x"},
        {"segments": {"a": {"recovered": {"theta": [1, 1]}}, "b": {"recovered": {"theta": [2, 2]}}}},
    ],
)
def test_starting_values_are_not_reported_against_other_evidence(more):
    assert rows(entry({"fixed": 0} if "segments" in more else 0, **more))["entry"][1:4] == ("identified", None, None)


def test_bounds_confine_parameters_and_witnesses_without_an_estimate():
    report = entry(BOUNDS, counterfactuals=HALF)
    assert rows(report)["scrap"][1:4] == ("range", 0, 2)
    assert rows(report)["entry"][1:4] == ("range", None, None)
    assert not any("estimate" in each for each in report.assumptions)
    witness = scenario(report)["witness"]
    assert {witness["first_theta"]["scrap"], witness["second_theta"]["scrap"]} == {0, 2}


def test_bounds_that_the_panel_contradicts_give_no_range():
    parameters = {"upkeep": None, "entry": {"max": 2}, "scrap": BOUNDS}
    found = rows(audit(ENTRY, parameters=parameters, data=panel(300), counterfactuals=HALF))
    assert {found[name].standing for name in ("entry", "choices")} == {"undecided"}


def test_a_witness_stays_plausible_where_the_set_has_no_end():
    witness = scenario(entry({"value": 0, "min": 0}, counterfactuals=HALF))["witness"]
    assert all(0 <= witness[key]["scrap"] <= 2.001 for key in ("first_theta", "second_theta"))


def test_a_witness_has_two_theta_where_the_bounds_leave_one():
    parameters = {"upkeep": 0.2, "entry": {"value": 3, "max": 3}, "scrap": {"value": 0, "min": 0}}
    report = audit(ENTRY, parameters=parameters, counterfactuals=HALF)
    assert scenario(report)["witness"]["policy_gap"] > 0.01
    assert rows(report)["entry"][1:4] == ("range", approx(3), approx(3))


@pytest.mark.parametrize(("shift", "identified"), [(-1e9, True), (-1, False)])
def test_a_penalty_closes_a_pair(shift, identified):
    ban = {"it": HALF["it"] | {"reward_shift": {1: f"{shift} * (1 - x)"}}}
    assert scenario(entry(0, counterfactuals=ban))["identified"] is identified


def test_a_fix_keeps_the_values_and_bounds_beside_a_free_discount():
    parameters = {"upkeep": {"fixed": 0.2}, "entry": {"value": 3, "min": 1}, "scrap": 0.5, "beta": 0.95}
    report = audit(ENTRY, discount="beta", parameters=parameters, counterfactuals=HALF)
    assert "beta: {normalised: 0.95, min: 0, max: 0.9999}" in report["shaping"].fix
    assert rows(report)["beta"].standing == "range"


def test_a_repair_holds_first_what_the_scenario_leaves_alone():
    cheaper = {"it": {"parameters": {"scrap": "scrap / 2"}}}
    assert scenario(entry(0, counterfactuals=cheaper))["least_repairs"] == [["entry"], ["upkeep"], ["scrap"]]


def test_a_repair_names_parameters_of_any_units_that_only_a_new_action_has():
    spec = ROOMS | {"actions": 3, "transitions": TWO_ROOMS[[0, 1, 1]], "available": {2: False}}
    utility = {1: "a", 2: "1e6 * b + c"}
    report = audit(spec, utility=utility, parameters=["a", "b", "c"], counterfactuals={"it": {"available": True}})
    assert scenario(report)["least_repairs"] == [["b", "c"]]


def test_a_curved_range_reaches_the_bounds_of_every_parameter():
    parameters = {"a": {"value": -0.4, "min": -0.7, "max": -0.1}, "b": {"value": 1.2, "max": 3.2}}
    found = rows(audit(ROOMS, utility={1: "a * b * (x + 1)"}, parameters=parameters))["a"]
    assert (found.low, found.high) == approx((-0.7, -0.15))
    assert "a search, not a proof" in found.rests_on


def test_a_factor_has_no_end_if_the_other_may_near_0():
    parameters = {"a": -0.4, "b": {"value": 0.7, "max": 2.7}}
    assert rows(audit(ROOMS, utility={1: "a * b * (x + 1)"}, parameters=parameters))["a"].low is None


def test_one_estimate_has_one_interval():
    found = rows(entry({"normalised": 1}, data=panel(8)))
    assert found["entry − scrap"].interval == approx(np.array(found["entry"].interval) - 1)


def test_an_environment_with_no_data_identifies_but_gives_no_value():
    planned = {"environments": {"impatient": {"discount": 0.5}}}
    report = entry(0, **planned, data=panel(100), counterfactuals=HALF)
    assert rows(report)["scrap"][1:6] == ("identified", None, None, None, None)
    assert scenario(report)["welfare_change"] is None
    swapped = {"it": {"transitions": TWO_ROOMS[::-1]}}
    found = scenario(audit(ROOMS, **planned, recovered={"policy": POLICY}, counterfactuals=swapped))
    assert (found["identified"], found["share_change"]) == (True, None)


def test_a_normalisation_is_marked_without_dynamics_too():
    spec = {"states": {"x": 2}, "actions": 2, "utility": {1: "a + b + c * x"}}
    found = rows(audit(spec, parameters={"a": {"normalised": 1}, "b": 1, "c": 1}))
    assert (found["b"].rests_on, found["c"].rests_on) == (("the normalisation a = 1",), ())


@pytest.mark.parametrize(
    ("more", "marked", "otherwise"),
    [
        ({"covered": FIRST_ROOM, "parameters": {"a": {"normalised": 0.4}, "b": 1}}, "b", ""),
        (
            {"discount": "beta", "parameters": {"a": {"normalised": 0.4}, "b": 1, "beta": 0.9}},
            "beta",
            " (without it, beta is 0 to 0.9999)",
        ),
    ],
)
def test_a_value_that_another_normalisation_would_move_is_marked(more, marked, otherwise):
    found = rows(audit(ROOMS, utility={0: "a * x", 1: "(a + b) * x"}, **more))
    assert found[marked].rests_on == (f"the normalisation a = 0.4{otherwise}",)


@pytest.mark.parametrize("level", [{}, {"min": 0}, {"max": 5}])
def test_a_free_level_that_cancels_out_of_an_outcome_leaves_its_range_and_its_footnotes(level):
    parameters = {"upkeep": 0.2, "entry": 3, "scrap": {"normalised": 0, **BOUNDS}, "level": {"normalised": 0, **level}}
    utility = {action: f"level + {formula}" for action, formula in ENTRY["utility"].items()}
    report = audit(ROOMS, utility=utility, parameters=parameters, counterfactuals=HALF)
    start = np.full(2, 0.5)

    def welfare_change(scrap):
        today = np.array([[0, -3.2 - 0.95 * scrap], [scrap, -0.2 + 0.05 * scrap]])
        later = today + np.array([[0, (3 + scrap) / 2], [0, 0]])
        return outcomes(TWO_ROOMS, 0.95, later, start)[0] - outcomes(TWO_ROOMS, 0.95, today, start)[0]

    assert scenario(report)["welfare_change"] == approx([welfare_change(0), welfare_change(2)])
    assert scenario(report)["witness"]["policy_gap"] > 0.1
    assert rows(report)["entry"].rests_on == ("the normalisation scrap = 0 (without it, entry is 3 to 5)",)
    assert rows(report)["welfare change"].rests_on[0].startswith("the bounds 0 ≤ scrap ≤ 2")


def test_a_range_on_a_curved_set_reaches_a_corner_that_no_single_parameter_leads_to():
    """Only a·b·c is identified, and the scenario pays a + b."""
    parameters = {
        "a": {"value": 1, "min": 0.5, "max": 2},
        "b": {"value": 1, "min": 0.5, "max": 2},
        "c": 1,
        "k": {"fixed": 0},
    }
    paying = {"it": {"parameters": {"k": "a + b"}}}
    report = audit(ROOMS, utility={0: "0", 1: "a * b * c + k"}, parameters=parameters, counterfactuals=paying)
    values = np.logaddexp(0, np.array([1, 2, 5])) / (1 - 0.95)
    assert scenario(report)["welfare_change"] == approx(values[1:] - values[0], rel=1e-5)


def test_a_scenario_that_changes_nothing_changes_no_outcome():
    nothing = {"it": {"available": np.ones((2, 2), bool), "reward_scale": 1}}
    found = scenario(entry({"fixed": 0}, data=panel(200), counterfactuals=nothing))
    assert found["welfare_change"] == found["share_change"]["1"] == [0, 0]


def test_a_value_outside_its_interval_is_marked():
    found = rows(entry({"fixed": 0}, data=panel(2000), recovered={"theta": {"upkeep": 0.2, "entry": 3.3}}))
    assert found["entry"].low > found["entry"].interval[1] and "outside the interval" in found["entry"].rests_on[0]
    assert found["upkeep"].rests_on == ()


@pytest.mark.parametrize(("slip", "marked"), [(0, False), (0.2, True)])
def test_weights_that_come_from_estimated_moves_are_marked(slip, marked):
    moves = (1 - slip) * TWO_ROOMS + slip / 2
    data = pd.DataFrame(simulate(moves, POLICY, 500, 10, 0)).rename(columns={"state": "x", "next_state": "next_x"})
    identified = [each for each in entry(0, data=data, transitions="estimate").claims if each.standing == "identified"]
    assert [any("estimated transitions" in text for text in each.rests_on) for each in identified] == [marked] * 2


def test_a_reward_is_held_against_the_estimate_at_its_own_terminal_value():
    """One period. The reward is taken at the stated terminal value 0, and the panel's estimate of that is log 4."""
    spec = ROOMS | {"horizon": 1, "discount": 1, "terminal_value": "w * x", "parameters": {"w": 0, "a": {"fixed": 0}}}
    data = {"period": [0] * 1000, "x": [0, 1] * 500, "action": [0] * 200 + [1] * 800}
    bonus = {"it": {"reward_shift": {1: 1}}}
    nearly_0 = np.array([[0, 0], [0, 1e-3]])
    report = audit(spec, utility={1: "a"}, data=data, recovered={"reward": nearly_0}, counterfactuals=bonus)
    found = scenario(report)["transfer"]
    assert found["policy_gap_today"] == approx(0.8 - 0.5, abs=1e-4)
    assert found["policy_gap"] == approx(1 / (1 + np.exp(-1) / 4) - 1 / (1 + np.exp(-1)), abs=1e-4)
