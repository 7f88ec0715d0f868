"""`discount` on exact behaviour, against closed forms and an independent solver."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import yaml
from oracles.truth import TWO_ROOMS, invert, policy_of, random_transitions
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit, logsumexp
from small_models import BUS, BUS_FEATURES, BUS_POLICY
from support import SAMPLES, run, run_json, table

import irlcheck
from irlcheck import Model
from irlcheck.analysis.discounts.family import DiscountSet
from irlcheck.checks.discount import judge

COURSES = yaml.safe_load((SAMPLES / "two_discounts.yaml").read_text(encoding="utf-8"))


def discount(**spec):
    return irlcheck.check(Model.from_arrays(**spec), ["discount"])["discount"]


def found(result):
    return np.array(result.details["identified_set"]).reshape(-1, 2)


def holds(result, value, slack=1e-7):
    return any(low - slack <= value <= high + slack for low, high in found(result))


def courses(first, second, **bounds):
    """The gap in log-odds is β·V(short offer) − β²·V(long offer), so its two solutions add up to their ratio."""
    wages = np.log(np.expm1([2 * (first + second), 2])).tolist()
    parameters = {"beta": {"value": first, **bounds}, "cost": 2, "short_wage": wages[0], "long_wage": wages[1]}
    return COURSES | {"parameters": parameters}


def test_with_a_free_reward_for_each_pair_every_discount_fits():
    for extra in ({}, {"anchor": 0, "anchor_reward": 0}):
        result = discount(transitions=TWO_ROOMS, discount=0.9, recovered={"policy": [[0.3, 0.7], [0.9, 0.1]]}, **extra)
        assert (result.status, result.details["identified_set"]) == ("fail", [[0, 0.9999]])


@pytest.mark.parametrize("roots", [(0.9, 0.4), (0.62, 0.61), (0.9995, 0.999), (0.001, 0.7)])
def test_separate_roots_are_found_where_the_local_test_passes(roots):
    report = irlcheck.check(Model.from_arrays(**courses(*roots)))
    assert report["shaping"].status != "fail" and report["discount"].status == "fail"
    assert found(report["discount"]) == approx(np.repeat(sorted(roots), 2).reshape(2, 2), abs=1e-6)


def test_a_tangent_root_is_one_point():
    result = discount(**courses(0.7123, 0.7123))
    assert (result.status, result.details["identified_set"]) == ("pass", [[0.7123, 0.7123]])


def test_the_fix_for_separate_roots_clears_the_finding():
    line = yaml.safe_load(discount(**COURSES).fix.split("`")[1])
    assert discount(**COURSES | {"parameters": COURSES["parameters"] | line}).status == "pass"


def test_a_full_audit_asks_only_where_the_discount_is_in_question():
    def asked(beta):
        spec = COURSES | {"parameters": COURSES["parameters"] | {"beta": beta}}
        assert discount(**spec).status == "fail"
        return "discount" in irlcheck.check(Model.from_arrays(**spec))

    assert [asked(beta) for beta in (0.9, {"normalised": 0.9}, {"fixed": 0.9})] == [True, True, False]
    assert "discount" not in irlcheck.check(SAMPLES / "bus_engine.yaml")
    assert run("discount", SAMPLES / "bus_engine.yaml").exit_code == 0
    code, report = run_json("discount", SAMPLES / "two_discounts.yaml")
    assert (code, len(report["models"][0]["checks"][0]["details"]["identified_set"])) == (1, 2)


def test_a_normalised_discount_cannot_fail_a_full_audit():
    spec = COURSES | {"parameters": COURSES["parameters"] | {"beta": {"normalised": 0.9}}}
    assert irlcheck.check(Model.from_arrays(**spec))["discount"].status == "info"


def planted(seed):
    """A small model with from no to two restrictions to spare, sometimes with an end or with state features."""
    random = np.random.default_rng(seed)
    states, actions = random.integers(3, 6), random.integers(2, 4)
    transitions = random.dirichlet(np.full(states, 0.3), (actions, states))
    terminal = (np.arange(states) == 0) & (random.random() < 0.3)
    count = max(1, (~terminal).sum() * (actions - 1) - random.choice([0, 1, 1, 1, 2]))
    features = random.normal(size=(states, actions, count))
    features = np.where(random.random(count) < 0.2, features[:, :1], features)
    truth = random.choice([random.random(), 1 - 10 ** random.uniform(-4, -1)])
    return (
        transitions,
        features,
        terminal,
        truth,
        policy_of(transitions, truth, features @ random.normal(size=count), terminal),
    )


def system(transitions, features, terminal, policy, beta):
    """[Φ, βP − I, log π], whose last column is in the span of the others if β fits."""
    live = ~terminal
    shaping = (beta * transitions.transpose(1, 0, 2) - np.eye(len(live))[:, None])[:, :, live]
    return np.dstack([features[live], shaping[live], np.log(policy[live])]).reshape(live.sum() * len(transitions), -1)


@pytest.mark.parametrize("seed", range(40))
def test_a_planted_discount_is_found_with_every_other_and_none_that_is_false(seed):
    transitions, features, terminal, truth, policy = planted(seed)
    spec = {"transitions": transitions, "features": features, "terminal": terminal}
    result = discount(**spec, recovered={"policy": np.where(terminal[:, None], np.nan, policy)})
    assert holds(result, truth)
    assert result.status == ("pass" if np.ptp(found(result)) == 0 else "fail")
    for fit in result.details["fits"]:
        reward = features @ list(fit["theta"].values())
        assert policy_of(transitions, fit["discount"], reward, terminal) == approx(policy, abs=1e-5)

    matrix = partial(system, transitions, features, terminal, policy)
    for beta in found(result).mean(axis=1):
        theta = np.linalg.lstsq(matrix(beta)[:, :-1], matrix(beta)[:, -1], rcond=None)[0][: features.shape[2]]
        assert policy_of(transitions, beta, features @ theta, terminal) == approx(policy, abs=1e-5)
    if len(set(matrix(0).shape)) == 1:
        points = np.linspace(0.001, 0.999, 500)
        signs = np.sign([np.linalg.det(matrix(beta)) for beta in points])
        assert all(holds(result, beta, slack=0.003) for beta in points[1:][signs[1:] != signs[:-1]])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("cut", [lambda policy: policy.round(5), np.float32], ids=["printed", "float32"])
def test_lost_digits_never_exclude_the_planted_discount(seed, cut):
    transitions, features, terminal, truth, policy = planted(seed)
    policy = cut(np.where(terminal[:, None], np.nan, policy))
    assert holds(
        discount(transitions=transitions, features=features, terminal=terminal, recovered={"policy": policy}), truth
    )


RANDOM = np.random.default_rng(3)
MOVES = random_transitions(RANDOM, 6, 2)
FEATURES = RANDOM.normal(size=(6, 2, 3))
POLICY = policy_of(MOVES, 0.8123, FEATURES @ [1, -2, 1.5])


def of_policy(policy, **changes):
    return discount(**{"transitions": MOVES, "features": FEATURES, "recovered": {"policy": policy}} | changes)


def test_the_printed_policy_of_the_bus_passes():
    result = of_policy(BUS_POLICY.round(4), transitions=BUS, features=BUS_FEATURES)
    assert result.status == "pass" and holds(result, 0.9999)


@pytest.mark.parametrize("key", ["features", "transitions"])
@pytest.mark.parametrize("cut", [lambda values: values.round(5), np.float32], ids=["printed", "float32"])
def test_nor_do_digits_lost_from_the_model(key, cut):
    values = cut({"features": FEATURES, "transitions": MOVES}[key])
    if key == "transitions" and values.dtype == float:
        values[:, :, 0] = (1 - values[:, :, 1:].sum(axis=2)).round(5)
    result = of_policy(POLICY, **{key: values})
    assert result.status == "pass" and holds(result, 0.8123, slack=1e-5)


def noisy(policy, size):
    policy = policy * np.exp(size * np.random.default_rng(0).normal(size=policy.shape))
    return policy / policy.sum(axis=1, keepdims=True)


def test_a_noisy_policy_without_a_panel_warns_and_names_the_nearest():
    result = of_policy(noisy(POLICY, 1e-3))
    assert (result.status, result.details["identified_set"]) == ("warn", [])
    assert result.details["fits"][0]["discount"] == approx(0.8123, abs=0.02)


def test_contrasts_that_the_features_miss_fit_no_discount_whether_or_not_it_is_free():
    spec = yaml.safe_load((SAMPLES / "misspecified_span.yaml").read_text(encoding="utf-8"))
    for changes in ({}, {"discount": "beta", "parameters": {"beta": 0.95}}):
        assert discount(**spec | changes).details["identified_set"] == []


def test_noise_does_not_hide_that_moves_which_ignore_the_action_say_nothing():
    result = of_policy(noisy(POLICY, 1e-3), transitions=MOVES[[0, 0]])
    assert (result.status, result.details["identified_set"]) == ("fail", [[0, 0.9999]])


def test_a_partly_known_policy_uses_the_features_of_the_other_states():
    policy = np.where(np.arange(6)[:, None] < 5, POLICY, np.nan)
    assert found(of_policy(policy)) == approx(np.full((1, 2), 0.8123), abs=1e-6)


def test_a_penalty_does_not_loosen_the_test():
    features = np.dstack([FEATURES, np.zeros((6, 2))])
    features[0, 0, 3] = -1e9
    result = discount(transitions=MOVES, discount=0.8, features=features, recovered={"theta": [1, -2, 1.5, 1]})
    assert result.details["identified_set"] == [[0.8, 0.8]]


def test_free_state_rewards_fit_every_discount_but_zero():
    """Choices turn on βV alone, and some state reward gives any V."""
    moves = random_transitions(np.random.default_rng(0), 5, 3)
    policy = policy_of(moves, 0.75, np.outer(np.arange(5), np.ones(3)))
    result = discount(transitions=moves, state_only="all", recovered={"policy": policy})
    assert result.status == "fail" and found(result) == approx(np.array([[0, 0.9999]]), abs=1e-5)
    assert not holds(result, 0, slack=0) and "above 0" in result.summary
    for fit in result.details["fits"]:
        assert policy_of(moves, fit["discount"], table(fit["reward"])) == approx(policy, abs=1e-5)


def test_magnac_and_thesmar_a_variable_that_moves_only_the_future_identifies_it():
    reward = np.repeat([[0, 1.0], [0, -1], [0, 2]], 2, axis=0)
    spec = {"states": {"x": 3, "z": 2}, "transitions": MOVES, "anchor": 0, "anchor_reward": 0}
    spec["recovered"] = {"policy": policy_of(MOVES, 0.85, reward)}
    assert found(discount(**spec, depends_on=["x", "action"])) == approx(np.full((1, 2), 0.85))
    assert discount(**spec).status == "fail"


def test_abbring_and_daljord_one_exclusion_restriction_can_have_two_solutions():
    """Two states share a reward. The moment condition comes from inverting the policy at each β."""
    transitions = random_transitions(np.random.default_rng(14), 3, 2) ** 3
    transitions /= transitions.sum(axis=2, keepdims=True)
    policy = policy_of(transitions, 0.9, [[0, 1], [0, 1], [0, 3]])
    points = np.linspace(0, 0.9999, 200)

    def moment(beta):
        return np.subtract(*invert(transitions, beta, policy, 0)[:2, 1])

    roots = [brentq(moment, *gap) for gap in pairwise(points) if moment(gap[0]) * moment(gap[1]) < 0]
    features = {"shared": {1: [1, 1, 0]}, "own": {1: [0, 0, 1]}}
    result = of_policy(policy, transitions=transitions, features=features)
    assert len(roots) == 2 and found(result) == approx(np.repeat(roots, 2).reshape(2, 2), abs=1e-6)


def test_a_second_environment_identifies_it_if_its_behaviour_is_known():
    other = random_transitions(np.random.default_rng(1), 6, 2)
    reward = FEATURES[:, :, 0] * [0, 1]
    spec = {"transitions": MOVES, "discount": 0.7, "anchor": 0, "anchor_reward": 0}
    there = {"transitions": other}
    here, elsewhere = ({"policy": policy_of(moves, 0.6, reward)} for moves in (MOVES, other))
    assert found(discount(**spec, environments={"there": there}, recovered={"reward": reward})).tolist() == [[0.7, 0.7]]
    assert discount(**spec, environments={"there": there}, recovered=here).undecided
    both = discount(**spec, environments={"there": there | {"recovered": elsewhere}}, recovered=here)
    assert found(both) == approx(np.full((1, 2), 0.6))


def test_a_horizon_identifies_it_from_rewards_that_never_change():
    reward, ending, value, policies = FEATURES[:, :, 0], np.arange(6.0), np.arange(6.0), []
    for _ in range(3):
        q = reward + 0.65 * (MOVES @ value).T
        value = logsumexp(q, axis=1)
        policies.insert(0, np.exp(q - value[:, None]))
    spec = {"transitions": MOVES, "discount": 1, "horizon": 3, "terminal_value": ending}
    result = discount(**spec, recovered={"policy": np.array(policies)})
    assert found(result) == approx(np.full((1, 2), 0.65)) and result.details["searched"] == [0, 1]


def curved(**changes):
    return {
        "states": {"x": 6},
        "actions": ["wait", "go"],
        "transitions": MOVES,
        "discount": "beta",
        "parameters": {"beta": 0.5, "scale": 1, "power": 1, "cost": 1},
        "utility": {"go": "scale * (x + 1) ** power - cost"},
    } | changes


def test_a_utility_that_is_not_linear_is_fitted_at_each_discount():
    policy = policy_of(MOVES, 0.93, np.outer(2 * np.arange(1, 7) ** 0.6 - 3, [0, 1]))
    result = discount(**curved(recovered={"policy": policy}))
    assert found(result) == approx(np.full((1, 2), 0.93), abs=1e-6) and result.details["local"]
    assert result.details["fits"][0]["theta"] == approx({"scale": 2, "power": 0.6, "cost": 3}, abs=1e-4)


def test_a_utility_may_read_the_discount_and_have_no_other_parameter():
    policy = policy_of(MOVES, 0.3, np.outer(0.3 * np.arange(6), [0, 1]))
    spec = curved(parameters={"beta": 0.5}, utility={"go": "beta * x"}, recovered={"policy": policy})
    assert found(discount(**spec)) == approx(np.full((1, 2), 0.3), abs=1e-6)


def one_choice(**cost):
    """Enrolling has the log-odds β·1 − cost, so bounds on the cost are bounds on β."""
    return {
        "states": ["now", "later", "done"],
        "actions": ["decline", "accept"],
        "terminal": ["done"],
        "available": "action == 'accept' or state == 'now'",
        "discount": "beta",
        "transitions": {"decline": [{"next": "done"}], "accept": {"now": "later", "later": "done"}},
        "parameters": {"beta": 0.5, "cost": {"value": 1, **cost}},
        "utility": {"accept": {"now": "-cost", "later": 1}},
    }


@pytest.mark.parametrize("reach", [0.2, 0.002])
def test_bounds_leave_an_interval_which_fails_however_narrow(reach):
    result = discount(**one_choice(min=1 - reach, max=1 + reach))
    assert result.status == "fail" and found(result) == approx(np.array([[0.5 - reach, 0.5 + reach]]), abs=2e-6)


@pytest.mark.parametrize(("short", "status"), [(0.9e-5, "fail"), (1.3e-5, "warn")])
def test_a_set_reaches_an_end_if_it_comes_within_a_hundred_thousandth(short, status):
    searched = DiscountSet("data", (0.0, 1.0), [(short, 1.0)], 0.5)
    assert judge(searched, None).status == status


@pytest.mark.parametrize(("wage", "status"), [(0.11, "pass"), (0.09, "warn")])
def test_a_root_is_one_point_if_its_digits_blur_it_by_no_more_than_a_hundredth(wage, status):
    """Probabilities of about 1/2 that are off by 0.00005 leave the log-odds a range of 0.001, and β that ÷ wage."""
    spec = one_choice() | {"parameters": {"beta": 0.5}, "utility": {"accept": {"now": 0, "later": wage}}}
    chance = round(float(expit(0.5 * wage)), 4)
    policy = {"accept": {"now": chance, "later": 1}, "decline": {"now": round(1 - chance, 4)}}
    result = discount(**spec, recovered={"policy": policy})
    assert result.status == status and holds(result, 0.5)


@pytest.mark.parametrize(("gap", "status"), [(1e-3, "fail"), (1e-4, "pass")])
def test_roots_are_two_if_the_behaviour_between_them_is_beyond_the_solvers_error(gap, status):
    assert discount(**courses(0.6, 0.6 + gap)).status == status


def test_a_table_beyond_the_limit_is_undecided():
    moves = np.array([np.roll(np.eye(501), step, axis=1) for step in (0, 1)])
    result = discount(transitions=moves, discount=0.9, state_only="all")
    assert result.status == "warn" and "500 free rewards" in result.undecided


@pytest.mark.filterwarnings("error")
def test_a_step_of_the_search_that_overflows_the_utility_is_shortened():
    """exp(w) is nearly flat at the estimate, so the first step in w is enormous."""
    result = discount(
        states={"x": 3},
        actions=["rest", "go"],
        dynamics={"x": {"rest": [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]], "go": 0}},
        terminal=[2],
        discount="beta",
        parameters={"beta": {"value": 0.9, "min": 0.5}, "a": {"value": 1, "max": 9}, "w": 1},
        utility={"go": "a * x ** 2"},
        terminal_value="exp(w) * x",
        recovered={"theta": {"beta": 0.8, "a": 2, "w": -9}},
    )
    assert result.status == "fail" and holds(result, 0.8)
