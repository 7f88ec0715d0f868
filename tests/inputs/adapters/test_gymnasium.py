"""Toy-text environments, and the ones whose `P` is not what they do."""

from types import SimpleNamespace

import numpy as np
import pytest
from inputs.adapters.machine import recovered, transitions_of
from oracles.truth import solve
from pytest import approx

import irlcheck
from irlcheck import InputError, Model


@pytest.fixture
def gymnasium():
    return pytest.importorskip("gymnasium")


@pytest.fixture
def make(gymnasium):
    def make(name, **options):
        return gymnasium.make(max(known for known in gymnasium.registry if known.startswith(f"{name}-v")), **options)

    return make


def test_a_done_move_into_an_ordinary_state_still_ends_the_episode():
    env = SimpleNamespace(P={0: {0: [(1.0, 0, -1, False)], 1: [(1.0, 0, 5, True)]}}, initial_state_distrib=[1])
    model = Model.from_gymnasium(env, discount=0.9)
    assert model.problem.terminal.tolist() == [False, True]
    assert transitions_of(model)[:, 0].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (None, "toy-text"),
        ({}, "for every state and action"),
        ({1: {0: [(1, 1, 0, False)]}}, "counted from 0"),
        ({0: {0: [(1, 0, 0)]}}, "reward, done"),
        ({0: {0: [(1, 1, 0, False)]}, 1: {0: [(1, 0, 0, False)], 1: [(1, 0, 0, False)]}}, "every state and action"),
        ({0: {0: [(1, 1, 0, False)]}}, "not among them"),
    ],
)
def test_a_table_of_another_form_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        Model.from_gymnasium(SimpleNamespace(P=table), discount=0.9)


@pytest.mark.parametrize(
    ("name", "options"),
    [("FrozenLake", {}), ("CliffWalking", {}), ("CliffWalking", {"is_slippery": True}), ("Taxi", {"is_rainy": True})],
)
def test_episodes_end_on_done(make, name, options):
    env = make(name, **options)
    model = Model.from_gymnasium(env, discount=0.9)
    assert irlcheck.check(model).ok

    listed = env.unwrapped.P
    value = np.zeros(len(listed))
    moves = [(s, a, *move) for s in listed for a in listed[s] for move in listed[s][a]]
    state, action, p, successor, reward, done = map(np.array, zip(*moves, strict=True))
    for _ in range(300):
        q = np.zeros((len(listed), len(listed[0])))
        np.add.at(q, (state, action), p * (reward + 0.9 * value[successor] * ~done))
        value = np.logaddexp.reduce(q, axis=1)
    live = env.unwrapped.initial_state_distrib > 0
    _, _, solved = solve(transitions_of(model), 0.9, recovered(model, "reward"), model.problem.terminal)
    assert solved[live] == approx(value[live]) and model.problem.terminal.any()


def test_a_fickle_passenger_is_refused_unless_it_never_acts(make):
    with pytest.raises(InputError, match="fickle_passenger"):
        Model.from_gymnasium(make("Taxi", fickle_passenger=True), discount=0.9)
    steady = make("Taxi", fickle_passenger=True, fickle_probability=0)
    assert Model.from_gymnasium(steady, discount=0.9).space.shape == (500, 6)


def test_wrappers_that_can_change_a_step_are_refused_at_any_depth(gymnasium, make):
    class TimeLimit(gymnasium.Wrapper):  # the user's own, whatever its name
        def step(self, action):
            return super().step(0)

    wrappers = gymnasium.wrappers
    lake = make("FrozenLake")
    for env in (
        wrappers.TransformReward(lake, abs),
        wrappers.NormalizeReward(lake),
        wrappers.TransformAction(lake, lambda action: 3 - action, lake.action_space),
        wrappers.StickyAction(lake, 0.5),
        TimeLimit(lake),
    ):
        with pytest.raises(InputError, match=f"the wrapper {type(env).__name__} can change"):
            Model.from_gymnasium(wrappers.RecordEpisodeStatistics(env), discount=0.9)
        assert Model.from_gymnasium(env.unwrapped, discount=0.9).space.shape == (16, 4)


def test_wrappers_that_only_watch_or_encode_change_nothing(gymnasium, make):
    wrappers = gymnasium.wrappers
    lake = make("FrozenLake")
    wrapped = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(gymnasium.Wrapper(lake)))
    plain, read = (Model.from_gymnasium(env, discount=0.9) for env in (lake, wrapped))
    assert transitions_of(read).tolist() == transitions_of(plain).tolist()


def test_a_subclass_is_refused_only_if_it_has_its_own_step(make):
    class Small(type(make("FrozenLake").unwrapped)):
        def __init__(self):
            super().__init__(desc=["SF", "FG"])

    class Windy(Small):
        def step(self, action):
            return super().step(0)

    assert Model.from_gymnasium(Small(), discount=0.9).space.shape == (4, 4)
    with pytest.raises(InputError, match="Windy replaces the `step` of FrozenLakeEnv"):
        Model.from_gymnasium(Windy(), discount=0.9)


@pytest.mark.parametrize("slippery", [True, False])
def test_a_reward_for_reaching_the_goal_does_not_hold_under_other_moves(make, slippery):
    today, tomorrow = (make("FrozenLake", is_slippery=each) for each in (slippery, not slippery))
    keys = {"anchor": 0, "anchor_reward": 0, "counterfactuals": {"thaw": {"transitions": tomorrow}}}
    model = Model.from_gymnasium(today, discount=0.9, **keys)
    alone = Model.from_gymnasium(tomorrow, discount=0.9)
    assert (recovered(model, "reward")[14] != recovered(alone, "reward")[14]).any()
    assert model.recovered.averaged and irlcheck.check(model)["counterfactual"].status == "warn"


def test_a_reward_that_is_the_same_wherever_a_move_slips_to_is_no_average(make):
    assert not Model.from_gymnasium(make("Taxi", is_rainy=True), discount=0.9).recovered.averaged
    dry = make("Taxi")
    assert not Model.from_gymnasium(dry, discount=0.9, recovered={"reward": dry, "averaged": False}).recovered.averaged


def test_a_second_environment_gives_its_moves_if_it_ends_alike(make):
    lake, dry = make("FrozenLake"), make("FrozenLake", is_slippery=False)
    model = Model.from_gymnasium(lake, discount=0.9, environments={"dry": {"transitions": dry}})
    alone = Model.from_gymnasium(dry, discount=0.9)
    assert (model.problem.environments["dry"].transitions.matrix != alone.problem.transitions.matrix).nnz == 0
    for other in (make("FrozenLake", desc=["SFFF", "FFFF", "FFFF", "FFFG"]), make("Taxi")):
        with pytest.raises(InputError, match="terminal states of the first"):
            Model.from_gymnasium(lake, discount=0.9, counterfactuals={"other": {"transitions": other}})


def test_the_environments_reward_is_no_estimate_from_a_panel(make):
    env, data = make("FrozenLake"), {"state": [0, 1, 14], "action": [1, 2, 2]}
    assert not Model.from_gymnasium(env, discount=0.9, data=data).recovered.values
    tested = Model.from_gymnasium(env, discount=0.9, data=data, recovered={"reward": env})
    assert recovered(tested, "reward")[14] == approx([0, 1 / 3, 1 / 3, 1 / 3])
