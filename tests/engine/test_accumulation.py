"""Sums over the future, against a dense solve."""

import numpy as np
import pytest
from pytest import approx
from shapes import grid, random_graph, roads
from support import solver_of

from irlcheck import Model
from irlcheck.engine import accumulation, preconditioners


@pytest.mark.parametrize("columns", [1, 20])
def test_an_even_flow_on_a_random_graph_needs_no_preconditioner(columns, monkeypatch):
    spec = random_graph(800, 0.95)
    policy, flow = np.full((800, 4), 0.25), np.ones((800, columns))
    monkeypatch.setattr(preconditioners, "candidates", None)
    system = np.eye(800) - 0.95 * sum(spec["transitions"]).toarray() / 4
    found = solver_of(Model.from_arrays(**spec)).accumulate(policy, flow, forward=True)
    assert found == approx(np.linalg.solve(system.T, flow), abs=1e-7)


@pytest.mark.parametrize(("first", "second"), [(1.4, 50), (50, 1.4)])
def test_an_undiscounted_solve_does_not_depend_on_the_one_before(first, second):
    model = Model.from_arrays(**roads(100, 1))
    costs = 1 + np.random.default_rng(0).random((2, 100, 4))
    used = solver_of(model)
    used.solve(-first * costs[0])
    assert used.solve(-second * costs[1]).value == approx(solver_of(model).solve(-second * costs[1]).value, abs=1e-7)


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("terminal", [[], [0, 77]])
def test_one_policy_after_another_gets_its_own_system(terminal, forward):
    spec, random = grid(441, 0.95), np.random.default_rng(0)
    solver = solver_of(Model.from_arrays(**spec, terminal=terminal))
    moves = np.stack([each.toarray() for each in spec["transitions"]], axis=1)
    moves[terminal] = moves[:, :, terminal] = 0
    for policy in (random.dirichlet(np.ones(4), 441), np.eye(4)[random.integers(4, size=441)], np.full((441, 4), 0.25)):
        system, flow = np.eye(441) - 0.95 * np.einsum("sa,sat->st", policy, moves), random.normal(size=(441, 1))
        wanted = np.linalg.solve(system.T if forward else system, flow)
        assert solver.accumulate(policy, flow, forward) == approx(wanted, abs=1e-7)


def test_a_solve_that_has_nearly_converged_is_finished_without_a_preconditioner(monkeypatch):
    spec = grid(900, 0.95)
    monkeypatch.setattr(accumulation, "_TRIAL_ITERATIONS", 20)
    monkeypatch.setattr(preconditioners, "candidates", None)
    flow = np.random.default_rng(0).normal(size=(900, 1))
    found = solver_of(Model.from_arrays(**spec)).accumulate(np.full((900, 4), 0.25), flow)
    assert found - 0.95 * sum(spec["transitions"]) @ found / 4 == approx(flow, abs=1e-7)
