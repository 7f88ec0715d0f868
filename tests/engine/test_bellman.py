"""The soft Bellman equation."""

import numpy as np
import pytest
from oracles.truth import BUS_THETA, bus, policy_of
from pytest import approx
from shapes import SHAPES
from support import solver_of

import irlcheck
from irlcheck import Model


@pytest.mark.parametrize(("terminal", "exits"), [([], 0.5), ([1], 0.165)])
def test_a_terminal_state_is_not_a_looping_one(terminal, exits):
    model = Model.from_arrays(transitions=[np.eye(2), [[0, 1], [0, 1]]], discount=0.9, terminal=terminal)
    assert solver_of(model).solve(np.zeros((2, 2))).policy[0, 1] == approx(exits, abs=5e-4)
    assert irlcheck.compare(model, np.zeros((2, 2)), np.ones((2, 2))).ok == (not terminal)


def test_the_solver_needs_tens_of_steps_near_discount_one():
    moves, features = bus()
    solution = solver_of(Model.from_arrays(transitions=moves, discount=0.9999)).solve(features @ BUS_THETA)
    assert solution.steps < 20 and solution.policy == approx(policy_of(moves, 0.9999, features @ BUS_THETA), abs=1e-9)


@pytest.mark.parametrize("shape", ["chain", "grid", "random", "product"])
@pytest.mark.parametrize(("discount", "scale"), [(0.5, 1), (0.95, 300), (0.999, 3)])
def test_loose_steps_end_at_the_solution(shape, discount, scale):
    spec = SHAPES[shape](490, discount)
    reward = scale * np.random.default_rng(0).normal(size=(spec["states"], 4))
    solution = solver_of(Model.from_arrays(**spec)).solve(reward)
    q = reward + discount * np.column_stack([moves @ solution.value for moves in spec["transitions"]])
    assert np.logaddexp.reduce(q, axis=1) == approx(solution.value, rel=1e-13, abs=1e-10) and solution.steps < 30


def test_a_reward_that_was_solved_a_while_ago_takes_no_step():
    solver = solver_of(Model.from_arrays(**SHAPES["grid"](100, 0.95)))
    rewards = np.random.default_rng(0).normal(size=(3, 100, 4))
    first = [solver.solve(reward) for reward in rewards]
    again = [solver.solve(reward) for reward in rewards]
    assert all(
        one.steps > 0 == two.steps and (one.policy == two.policy).all() for one, two in zip(first, again, strict=True)
    )
