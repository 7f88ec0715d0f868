"""Ranges, welfare, normalisations and repairs, held to brute force."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import yaml
from oracles.claims import equally_good, invisible, outcomes
from oracles.truth import TWO_ROOMS, policy_of, random_transitions, shaped, simulate
from pytest import approx
from support import SAMPLES

import irlcheck
from irlcheck import Model

SUBSIDY = yaml.safe_load((SAMPLES / "entry_subsidy.yaml").read_text(encoding="utf-8")) | {"recovered": {}}
BOUNDED = {"value": 0, "min": 0, "max": 2}


def subsidy(scrap_value, **more):
    parameters = {"fixed_cost": 0.2, "entry_cost": 3, "scrap_value": scrap_value}
    return irlcheck.check(Model.from_arrays(**SUBSIDY | {"parameters": parameters, "ignore": {}} | more))


def scenario(report, name="it"):
    return report["counterfactual"].details["scenarios"][name]


def claims(report, of=None):
    return {claim.subject: claim for claim in report.claims if claim.scenario == of}


def pasted(fix):
    return yaml.safe_load("\n".join(re.findall(r"`(\w+: \{.+?\})`", fix)))


def test_bounds_on_the_scrap_value_give_ranges():
    report = subsidy(BOUNDED)
    assert report["shaping"].details["ranges"] == {
        "fixed_cost": approx([0.1, 0.2]),
        "entry_cost": approx([3, 5]),
        "scrap_value": approx([0, 2]),
    }
    assert report["counterfactual"].status == "warn"
    half, grant = scenario(report, "half_price"), scenario(report, "flat_grant")
    assert (half["identified"], half["searched"], grant["identified"], grant["searched"]) == (False, True, True, False)
    assert half["share_change"]["active"] == approx([0.115, 0.164], abs=5e-4)
    assert half["welfare_change"] == approx([3.314, 6.959], abs=5e-4)
    assert grant["share_change"]["active"] == approx([0.082, 0.082], abs=5e-4)
    assert grant["welfare_change"] == approx([1.945, 1.945], abs=5e-4)
    assert claims(report)["fixed_cost + (1 − β)·scrap_value"][1:4] == ("identified", approx(0.2), approx(0.2))
    assert claims(report, "half_price")["welfare change"].standing == "range"


@pytest.mark.parametrize(
    ("bounds", "entry_cost"), [({}, [None, None]), ({"min": 0}, [3, None]), ({"max": 2}, [None, 5])]
)
def test_an_open_end_is_null_and_confines_nothing(bounds, entry_cost):
    report = subsidy({"value": 0} | bounds)
    assert report["shaping"].details["ranges"]["entry_cost"] == approx(entry_cost)
    assert report["counterfactual"].status == "fail"


@pytest.mark.parametrize(
    ("scrap_value", "claimed", "status", "welfare"),
    [
        (0, ["choices"], "pass", [None, None]),
        (0, ["choices", "welfare"], "fail", [None, None]),
        (BOUNDED, ["choices", "welfare"], "warn", [-2.115, -1.115]),
        ({"fixed": 0}, ["choices", "welfare"], "pass", [-2.115, -2.115]),
    ],
)
def test_doubling_the_reward_identifies_choices_and_not_welfare(scrap_value, claimed, status, welfare):
    report = subsidy(scrap_value, counterfactuals={"it": {"reward_scale": 2, "claims": claimed}})
    assert (report["counterfactual"].status, scenario(report)["identified"]) == (status, True)
    assert scenario(report)["welfare_identified"] == (scrap_value == {"fixed": 0})
    assert scenario(report)["welfare_change"] == approx(welfare, abs=5e-4)


@pytest.mark.parametrize(("role", "identified"), [("normalised", False), ("normalized", False), ("fixed", True)])
def test_a_normalised_parameter_is_free_again_in_scenarios(role, identified):
    report = subsidy({role: 0})
    assert report["shaping"].status == "pass"
    assert (scenario(report, "half_price")["identified"], scenario(report, "flat_grant")["identified"]) == (
        identified,
        True,
    )
    assert any("normalisation" in each for each in claims(report)["entry_cost"].rests_on) != identified
    assert ("entry_cost − scrap_value" in claims(report)) != identified
    assert ("scrap_value fixed at 0" in report.assumptions) == identified


def test_a_normalisation_that_restricts_behaviour_warns():
    parameters = {"fixed_cost": 0.2, "entry_cost": {"normalised": 3}, "scrap_value": {"normalised": 0}}
    shaping = subsidy(0, parameters=parameters)["shaping"]
    assert (shaping.status, shaping.details["restricting_normalisations"]) == ("warn", ["entry_cost", "scrap_value"])
    assert "Behaviour identifies entry_cost − scrap_value" in shaping.findings[0].witness
    assert "Estimate entry_cost" in shaping.fix


def test_scenarios_with_one_cause_share_a_finding():
    cuts = {f"cut_{k}": {"parameters": {"entry_cost": f"0.{k} * entry_cost"}} for k in range(1, 9)}
    (finding,) = subsidy(0, counterfactuals=cuts)["counterfactual"].findings
    assert finding.cause.startswith("cut_1, cut_2")


def test_a_weight_that_only_happens_to_equal_the_discount_stays_a_number():
    features = {"a": {1: 1}, "b": {1: 0.5}}
    report = irlcheck.check(Model.from_arrays(transitions=TWO_ROOMS, discount=0.5, features=features))
    assert "a + 0.5·b" in claims(report)


def test_no_number_is_reported_from_an_estimate_that_the_data_refute():
    report = irlcheck.check(SAMPLES / "wrong_sign.yaml")
    assert {(claim.standing, claim.low, claim.interval) for claim in report.claims} == {("undecided", None, None)}


def test_only_a_full_audit_has_the_table():
    assert irlcheck.check(SAMPLES / "entry_exit.yaml").claims
    assert not irlcheck.check(SAMPLES / "entry_exit.yaml", ["shaping"]).claims


class World:
    """Three sound features, and `free` more that are mixtures of those and shaping."""

    def __init__(self, seed, free, change):
        self.random = random = np.random.default_rng([seed, free, *change.encode()])
        states, actions = 5, int(random.integers(2, 4))
        self.transitions = random_transitions(random, states, actions)
        self.discount = float(random.choice([0.6, 0.9]))
        sound = random.normal(size=(states, actions, 3))
        extra = [
            sound @ random.choice([0, 0, 1, -2], 3)
            + shaped(self.transitions, self.discount, random.normal(size=states))
            for _ in range(free)
        ]
        self.features = np.dstack([sound, *extra])
        self.names = [f"f{k}" for k in range(3 + free)]
        self.theta = random.normal(size=3 + free).round(3) / 2
        self.low = np.where(np.arange(3 + free) >= 2, self.theta - random.uniform(0.2, 1, 3 + free), -np.inf)
        self.high = np.where(np.arange(3 + free) >= 2, self.theta + random.uniform(0.2, 1, 3 + free), np.inf)
        self.start = random.dirichlet(np.ones(states))
        self.directions = invisible(self.transitions, self.discount, self.features)
        self.change = {
            "shift": {"reward_shift": random.normal(size=(states, actions))},
            "scale": {"reward_scale": 1.5},
            "discount": {"discount": 0.75},
            "moves": {"transitions": random_transitions(random, states, actions)},
            "first parameter": {"parameters": {"f0": "2 * f0 + 1"}},
            "last parameter": {"parameters": {self.names[-1]: f"0.5 * {self.names[-1]}"}},
        }[change]

    def check(self, bounded=True, known=None, **more):
        parameters = {}
        for name, value, low, high in zip(self.names, self.theta, self.low, self.high, strict=True):
            parameters[name] = {"value": value} | ({"min": low, "max": high} if bounded and np.isfinite(low) else {})
        model = Model.from_arrays(
            transitions=self.transitions,
            discount=self.discount,
            features=self.features,
            feature_names=self.names,
            parameters=parameters | (known or {}),
            initial=self.start,
            counterfactuals={"it": self.change | {"claims": ["choices", "welfare"]}},
            **more,
        )
        return irlcheck.check(model)

    def tomorrow(self, theta):
        later = theta.copy()
        if "f0" in self.change.get("parameters", ()):
            later[0] = 2 * theta[0] + 1
        elif "parameters" in self.change:
            later[-1] /= 2
        reward = self.change.get("reward_scale", 1) * self.features @ later + self.change.get("reward_shift", 0)
        return self.change.get("transitions", self.transitions), self.change.get("discount", self.discount), reward

    def outcomes(self, theta):
        today = outcomes(self.transitions, self.discount, self.features @ theta, self.start)
        return outcomes(*self.tomorrow(theta), self.start) - today

    def moves(self, directions):
        """Whether they move the scenario's choices, and its change in welfare."""
        thetas = [self.theta, *(self.theta + directions.T)]
        policies = np.array([policy_of(*self.tomorrow(theta)) for theta in thetas])
        return np.ptp(policies, axis=0).max() > 1e-7, np.ptp([self.outcomes(theta)[0] for theta in thetas]) > 1e-7


CHANGES = ["shift", "scale", "discount", "moves", "first parameter", "last parameter"]
WORLDS = pytest.mark.parametrize(
    ("seed", "free", "change"), [(seed, 2 - seed % 2, change) for seed in range(3) for change in CHANGES]
)


@WORLDS
def test_every_theta_that_fits_lies_inside_the_ranges_and_some_reach_their_ends(seed, free, change):
    world = World(seed, free, change)
    report = world.check()
    found = scenario(report)
    thetas = equally_good(world.random, world.theta, world.directions, world.low, world.high, 2000 if free > 1 else 20)
    parameters = np.array([report["shaping"].details["ranges"][name] for name in world.names])
    assert_fills(parameters, thetas)
    loadings = thetas @ world.random.normal(size=(len(world.names), 30))
    edge = {*loadings.argmin(axis=0), *loadings.argmax(axis=0), *range(0, 40, 3)}
    reported = np.array([found["welfare_change"], *found["share_change"].values()])
    assert_fills(reported, np.array([world.outcomes(thetas[at]) for at in edge]))


def assert_fills(ranges, draws):
    low, high = ranges.T
    assert (draws >= low - 1e-7).all() and (draws <= high + 1e-7).all()
    assert (np.ptp(draws, axis=0) >= 0.8 * (high - low) - 1e-7).all()


@WORLDS
def test_a_claim_is_called_identified_just_when_it_never_moves(seed, free, change):
    world = World(seed, free, change)
    found = scenario(world.check(bounded=False))
    assert (not found["identified"], not found["welfare_identified"]) == world.moves(world.directions)


@WORLDS
def test_a_least_repair_identifies_the_claim_and_no_smaller_set_does(seed, free, change):
    world = World(seed, free, change)

    def settles(names):
        known = np.isin(world.names, names)
        left = np.zeros((len(known), 0))
        if (rest := invisible(world.transitions, world.discount, world.features[:, :, ~known])).size:
            left = np.eye(len(known))[:, ~known] @ rest
        return not any(world.moves(left))

    result = world.check(bounded=False)["counterfactual"]
    repairs = result.details["scenarios"]["it"].get("least_repairs", [[]])
    assert all(map(settles, repairs))
    if repairs[0]:
        assert not any(map(settles, combinations(world.names, len(repairs[0]) - 1)))
        assert world.check(bounded=False, known=pasted(result.fix))["counterfactual"].status == "pass"


@WORLDS
def test_the_printed_normalisation_clears_shaping_and_changes_no_scenario(seed, free, change):
    world = World(seed, free, change)
    before = world.check()
    after = world.check(known=pasted(before["shaping"].fix))
    assert (before["shaping"].status, after["shaping"].status) == ("fail", "pass")
    assert after["counterfactual"].status == before["counterfactual"].status
    assert scenario(after)["welfare_change"] == approx(scenario(before)["welfare_change"], abs=1e-4)


@pytest.mark.parametrize("change", ["shift", "moves"])
def test_standard_errors_of_outcomes_are_those_of_the_delta_method(change):
    world = World(0, 0, change)
    world.low[:] = -np.inf
    policy = policy_of(world.transitions, world.discount, world.features @ world.theta)
    panel = pd.DataFrame(simulate(world.transitions, policy, 200, 20))
    report = world.check(data=panel)
    best = np.array([*report["information"].details["theta"].values()])
    visits = np.bincount(panel.state, minlength=5)

    def slopes(function):
        return np.stack([(function(best + step) - function(best - step)) / 2e-5 for step in 1e-5 * np.eye(3)], -1)

    def logs(theta):
        return np.log(policy_of(world.transitions, world.discount, world.features @ theta))

    information = np.einsum("s,sa,saj,sak->jk", visits, np.exp(logs(best)), slopes(logs), slopes(logs))
    gradients = slopes(world.outcomes)
    errors = np.sqrt(np.diag(gradients @ np.linalg.solve(information, gradients.T)))
    found = scenario(report)
    reported = [found["welfare_change_standard_error"], *found["share_change_standard_error"].values()]
    assert [low for low, _ in reported] == approx(errors, rel=1e-4)
    assert found["welfare_change"] == approx([world.outcomes(best)[0]] * 2)
    reaches = np.abs(found["welfare_change_interval"] - world.outcomes(best)[0]) / (1.96 * errors[0])
    assert ((reaches > 0.999) & (reaches < 1.2)).all()


def product(scenarios, **parameters):
    return irlcheck.check(
        Model.from_arrays(
            states={"x": [1, 2, 3, 4]},
            actions=["wait", "buy"],
            discount=0,
            dynamics={"x": "x"},
            parameters={"a": 1, "b": 0.5} | parameters,
            utility={"buy": "a * b * x"},
            counterfactuals=scenarios,
        )
    )


def test_only_the_product_is_reported_and_the_witness_is_true():
    report = product({"it": {"parameters": {"a": "2 * a"}}})
    assert (report["shaping"].status, report["shaping"].details["local"]) == ("fail", True)
    assert claims(report)["a·b"][1:3] == ("identified", approx(0.5))
    first, second = re.findall(r"\(([\d.]+), ([\d.]+)\)", report["shaping"].findings[0].witness)
    assert first != second and np.prod(np.array(second, float)) == approx(0.5, abs=1e-6)
    assert report["counterfactual"].status == "pass"


def test_a_dependence_that_vanishes_to_first_order_is_found():
    report = product({"it": {"parameters": {"a": "a * (1 + (b - 0.5) ** 2)"}}})
    assert report["counterfactual"].status == "fail"


def test_so_is_one_in_a_scenario_that_alone_is_not_linear():
    squared = {"it": {"parameters": {"entry_cost": "entry_cost + scrap_value ** 2 - scrap_value", "scrap_value": 0}}}
    squared["it"]["parameters"]["fixed_cost"] = "fixed_cost + 0.05 * scrap_value"
    assert subsidy(0, counterfactuals=squared)["counterfactual"].status == "fail"
    squared["it"]["parameters"]["entry_cost"] = "entry_cost - scrap_value"
    assert subsidy(0, counterfactuals=squared)["counterfactual"].status == "pass"


def test_a_curved_set_gives_ranges():
    report = product({"it": {"parameters": {"a": "a + 1"}}}, b={"value": 0.5, "min": 0.25, "max": 2})
    assert report["shaping"].details["ranges"]["a"] == approx([0.25, 2], rel=1e-5)
    x = np.arange(1, 5)
    shares = [np.mean(1 / (1 + np.exp(-(0.5 + b) * x)) - 1 / (1 + np.exp(-0.5 * x))) for b in (0.25, 2)]
    assert scenario(report)["share_change"]["buy"] == approx(shares, rel=1e-5)
    assert report["counterfactual"].status == "warn"


def test_a_parameter_that_is_lost_only_at_one_point_is_said_to_be():
    spec = {"states": {"x": [1, 2, 3, 4]}, "actions": 2, "discount": 0, "utility": {1: "a * x ** g"}}
    shaping = irlcheck.check(Model.from_arrays(parameters={"a": 0, "g": 0.5}, **spec))["shaping"]
    assert (shaping.details["unidentified"], shaping.details["unidentified_nearby"]) == (["g"], [])
    assert "at these very values" in shaping.findings[0].cause


@pytest.mark.parametrize("seed", range(3))
def test_maps_that_differ_by_shaping_part_under_other_dynamics(seed):
    random = np.random.default_rng(seed)
    today, tomorrow = (random_transitions(random, 4, 2) for _ in range(2))
    reward = np.column_stack([np.zeros(4), random.normal(size=4)])
    other = reward + shaped(today, 0.9, 3 * random.normal(size=4))
    spec = {"transitions": today, "discount": 0.9, "anchor": 0, "anchor_reward": 0}
    scenarios = {"it": {"transitions": tomorrow}, "bonus": {"reward_shift": {1: 1}}}
    model = Model.from_arrays(**spec, recovered={"rewards": {"a": reward, "b": other}}, counterfactuals=scenarios)
    report = irlcheck.check(model, ["counterfactual"])
    gap = np.abs(policy_of(tomorrow, 0.9, reward) - policy_of(tomorrow, 0.9, other))
    found = scenario(report)["transfer"]
    assert (found["policy_gap"], found["state"]) == (approx(gap.max()), str(gap.max(axis=1).argmax()))
    assert scenario(report, "bonus")["transfer"]["policy_gap"] == approx(0, abs=1e-9)
    assert report["counterfactual"].status == "warn"


def test_welfare_in_a_free_table_needs_its_level_when_the_discount_changes():
    reward = np.array([[1.0, 1], [0, 0]])
    spec = {"transitions": TWO_ROOMS, "discount": 0.9, "state_only": "all", "recovered": {"reward": reward}}
    scenarios = {"it": {"discount": 0.5}, "bonus": {"reward_shift": {1: 1}}}
    report = irlcheck.check(Model.from_arrays(**spec, counterfactuals=scenarios))
    start = np.array([0.5, 0.5])
    today = outcomes(TWO_ROOMS, 0.9, reward, start)
    assert (scenario(report)["identified"], scenario(report)["welfare_change"]) == (True, [None, None])
    assert scenario(report)["share_change"]["1"][0] == approx((outcomes(TWO_ROOMS, 0.5, reward, start) - today)[2])
    bonus = outcomes(TWO_ROOMS, 0.9, reward + np.array([0, 1]), start) - today
    assert scenario(report, "bonus")["welfare_change"] == approx([bonus[0]] * 2)


@pytest.mark.parametrize("moves", [{"transitions": "estimate"}, {"dynamics": {"x": {"estimate": ["x", "action"]}}}])
def test_standard_errors_of_outcomes_carry_the_noise_of_estimated_moves(moves):
    """The reference moves each estimated probability in turn, and fits again."""
    truth = np.array([[[0.97, 0.03], [0.05, 0.95]], [[0.9, 0.1], [0.02, 0.98]]])
    features = np.array([[[0, 0], [1, 0]], [[0, 4], [-3, 4]]])
    panel = pd.DataFrame(simulate(truth, policy_of(truth, 0.9, features @ [0.5, 1]), 500, 20))
    panel = panel.assign(next_state=panel.groupby("id").state.shift(-1)).dropna().astype(int)
    counts = np.zeros((2, 2, 2))
    np.add.at(counts, (panel.action, panel.state, panel.next_state), 1)
    frequencies = counts / counts.sum(axis=2, keepdims=True)

    def figures(suffix, **given):
        spec = {"states": {"x": 2}, "actions": 2, "discount": 0.9, "features": features, "initial": [0]}
        data = panel.rename(columns={"state": "x", "next_state": "next_x"})
        model = Model.from_arrays(**spec, **given, data=data, counterfactuals={"it": {"reward_scale": 3}})
        found = scenario(irlcheck.check(model, ["counterfactual"]))
        return np.array([found[f"welfare_change{suffix}"][0], found[f"share_change{suffix}"]["1"][0]])

    variance = figures("_standard_error", transitions=frequencies) ** 2
    without_moves = np.sqrt(variance)
    for pair in np.ndindex(2, 2):
        step = np.zeros((2, 2, 2))
        step[pair] = [1e-3, -1e-3]
        slope = (figures("", transitions=frequencies + step) - figures("", transitions=frequencies - step)) / 2e-3
        variance += slope**2 * frequencies[pair].prod() / counts[pair].sum()
    assert figures("_standard_error", **moves) == approx(np.sqrt(variance), rel=0.01)
    assert (np.sqrt(variance) > 1.03 * without_moves).all()


@pytest.mark.parametrize("seed", range(8))
def test_outcomes_under_a_horizon_with_a_terminal_value_and_a_free_discount(seed):
    random = np.random.default_rng(seed)
    moves, features, prize = random_transitions(random, 4, 2), random.normal(size=(4, 2, 2)), np.arange(4.0)
    start, periods = random.dirichlet(np.ones(4)), 3 + seed % 3

    def outcomes_at(theta, pension, beta):
        value, policies = pension * prize, []
        for _ in range(periods):
            q = features @ theta + beta * (moves @ value).T
            value = np.logaddexp(*q.T)
            policies.insert(0, np.exp(q - value[:, None]))
        visits, here = np.zeros(2), start
        for policy in policies:
            visits += here @ policy
            here = beta * np.einsum("s,sa,ast->t", here, policy, moves)
        return [start @ value, visits[1] / visits.sum()]

    model = Model.from_arrays(
        transitions=moves,
        horizon=periods,
        discount="beta",
        features=features,
        feature_names=["a", "b"],
        parameters={"a": 1, "b": -0.5, "pension": 0.7, "beta": 0.8},
        terminal_value="pension * state",
        initial=start,
        counterfactuals={"it": {"parameters": {"pension": "2 * pension", "beta": "0.5 * beta", "a": 0}}},
    )
    found = scenario(irlcheck.check(model, ["counterfactual"]))
    expected = np.subtract(outcomes_at([0, -0.5], 1.4, 0.4), outcomes_at([1, -0.5], 0.7, 0.8))
    assert [found["welfare_change"][0], found["share_change"]["1"][1]] == approx(expected)


@pytest.mark.parametrize("source", ["contrasts", "reward", "policy"])
@pytest.mark.parametrize(("low", "expected"), [(-2, "pass"), (-0.999, "warn"), (0, "fail")])
def test_recovered_values_are_held_to_the_bounds(source, low, expected):
    reward = np.array([[0, -1.0], [0, -1.0]])
    values = policy_of(TWO_ROOMS, 0.9, reward) if source == "policy" else reward
    spec = {"transitions": TWO_ROOMS, "discount": 0.9, "anchor": 0, "recovered": {source: values}}
    report = irlcheck.check(Model.from_arrays(**spec, parameters={"c": {"min": low}}, utility={1: "c"}))
    too_small_to_see = source == "policy" and expected == "warn"
    assert report["span"].status == ("pass" if too_small_to_see else expected)
    assert (claims(report)["c"].standing == "undecided") == (expected == "fail")


def test_a_fit_meets_the_bounds_if_any_theta_that_fits_as_well_does():
    spec = {"transitions": TWO_ROOMS, "discount": 0.9, "anchor": 0, "recovered": {"contrasts": {1: 3}}}
    bounds = {"a": {"min": 2.5}, "b": {"min": 0}}
    report = irlcheck.check(Model.from_arrays(**spec, parameters=bounds, utility={1: "a + b"}))
    assert report["span"].status == "pass"
    assert report["shaping"].details["ranges"] == {"a": approx([2.5, 3]), "b": approx([0, 0.5])}


def rooms_panel(reward, seed=0):
    return pd.DataFrame(simulate(TWO_ROOMS, policy_of(TWO_ROOMS, 0.9, reward), 200, 20, seed))


ROOMS = {"transitions": TWO_ROOMS, "discount": 0.9}
SLIPPERY = {"transitions": 0.6 * TWO_ROOMS + 0.2}
ROOM_FEATURES = np.dstack([[[0, 1], [0, 1]], [[0, 0], [0, 1]]]).astype(float)


def test_an_interval_is_that_of_maximum_likelihood_whatever_the_estimate():
    spec = ROOMS | {"features": ROOM_FEATURES, "data": rooms_panel(ROOM_FEATURES @ [-1, 1])}

    def found(**more):
        model = Model.from_arrays(**spec, **more, counterfactuals={"it": {"reward_scale": 3}})
        return scenario(irlcheck.check(model, ["counterfactual"]))

    best, own = found(), found(recovered={"theta": [-0.2, 0.1]})
    assert own["welfare_change_interval"] == approx(best["welfare_change_interval"], rel=1e-5)
    assert own["welfare_change"] != approx(best["welfare_change"], rel=0.1)


def test_the_ends_of_a_curved_range_have_the_errors_of_the_delta_method():
    """With b at a bound, a is the identified product over it."""
    data = pd.DataFrame({"state": 0, "action": [0] * 300 + [1] * 700})
    parameters = {"a": 1, "b": {"value": 1, "min": 0.5, "max": 4}}
    spec = {"states": 1, "actions": 2, "discount": 0, "parameters": parameters, "utility": {1: "a * b"}}
    row = claims(irlcheck.check(Model.from_arrays(**spec, data=data)))["a"]
    odds, error = np.log(7 / 3), (1000 * 0.21) ** -0.5
    assert (row.low, row.high) == approx((odds / 4, odds / 0.5), rel=1e-5)
    assert row.interval == approx(((odds - 1.96 * error) / 4, (odds + 1.96 * error) / 0.5), rel=1e-4)


def test_a_combination_in_a_free_discount_is_written_with_it():
    parameters = {"profit": 0.3, "fixed_cost": 0.2, "entry_cost": 3, "scrap_value": 2, "beta": 0.9}
    model = Model.from_arrays(
        states={"demand": 3, "incumbent": 2},
        actions=["out", "active"],
        discount="beta",
        dynamics={"demand": np.roll(np.eye(3), 1, axis=1), "incumbent": "action == 'active'"},
        parameters=parameters,
        utility={
            "active": "profit * demand - fixed_cost - entry_cost * (1 - incumbent)",
            "out": "scrap_value * incumbent",
        },
    )
    assert claims(irlcheck.check(model))["fixed_cost + (1 − β)·scrap_value"].low == approx(0.4)


def test_no_number_rests_on_an_environment_that_the_panel_never_saw():
    reward = ROOM_FEATURES @ [-1, 1]
    spec = ROOMS | {"environments": {"wet": {"discount": 0.5}}, "counterfactuals": {"it": SLIPPERY}}
    assumed = irlcheck.check(Model.from_arrays(**spec, recovered={"reward": reward}))
    assert scenario(assumed)["share_change"] and any("wet" in each for each in assumed.assumptions)
    seen = irlcheck.check(Model.from_arrays(**spec, recovered={"reward": reward}, data=rooms_panel(reward)))
    assert (scenario(seen)["identified"], scenario(seen)["share_change"]) == (True, None)


@pytest.mark.parametrize(("potential", "expected"), [(0, "pass"), (5, "warn")])
def test_one_reward_that_fits_today_is_held_to_the_estimate_in_a_scenario(potential, expected):
    truth = ROOM_FEATURES @ [-1, 1]
    reward = truth + shaped(TWO_ROOMS, 0.9, [0, potential]) + 0.01 * np.eye(2)
    spec = ROOMS | {"features": ROOM_FEATURES, "data": rooms_panel(truth), "recovered": {"reward": reward}}
    report = irlcheck.check(Model.from_arrays(**spec, counterfactuals={"it": SLIPPERY}))
    assert (report["fit"].status, report["counterfactual"].status) == ("pass", expected)


def test_a_reward_on_arrival_is_not_carried_to_other_moves_even_once_saved(tmp_path):
    on_arrival = np.broadcast_to(np.arange(3.0), (3, 2, 3)) * np.array([0, 1])[:, None]
    today, tomorrow = (random_transitions(np.random.default_rng(seed), 3, 2) for seed in (0, 1))
    scenarios = {"it": {"transitions": tomorrow}, "bonus": {"reward_shift": {1: 1}}}
    recovered = {"reward": {"file": on_arrival, "axes": ["state", "action", "next_state"]}}
    spec = {"transitions": today, "discount": 0.9, "anchor": 0, "anchor_reward": 0}
    model = Model.from_arrays(**spec, recovered=recovered, counterfactuals=scenarios)
    model.save(tmp_path / "saved.yaml")
    for report in map(irlcheck.check, (model, tmp_path / "saved.yaml")):
        assert (report["counterfactual"].status, scenario(report)["share_change"]) == ("warn", None)
        assert scenario(report, "bonus")["share_change"]


def test_time_on_uncovered_pairs_is_counted_from_the_start():
    """A life that starts in state 0 reaches the uncovered state only by choosing it in the first period."""
    covered = np.array([[[1, 1], [1, 1]], [[1, 1], [0, 0]]], dtype=bool)
    spec = ROOMS | {"horizon": 2, "initial": [0], "features": {"f": {1: 1}}, "recovered": {"theta": [-3]}}
    covered = {"file": covered, "axes": ["period", "state", "action"]}
    model = Model.from_arrays(**spec, covered=covered, counterfactuals={"it": {"reward_shift": 0}})
    assert scenario(irlcheck.check(model))["uncovered_mass"] == approx(0.9 / (1 + np.exp(3)) / 1.9)
