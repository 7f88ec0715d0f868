"""The decision problem: which states end an episode, which actions can be taken, and where they lead."""

from typing import NamedTuple

import numpy as np

from irlcheck import limits
from irlcheck.arrays import Array
from irlcheck.engine.transitions import Transitions
from irlcheck.inputs.moves.dynamics import needs_data
from irlcheck.inputs.moves.horizon import GivenMoves, read_given_moves
from irlcheck.inputs.panels.panel import read_panel
from irlcheck.inputs.problem.anchor import read_anchor
from irlcheck.inputs.problem.available import read_available
from irlcheck.inputs.problem.named_states import read_initial, read_terminal
from irlcheck.inputs.problem.sizes import refuse_oversized
from irlcheck.inputs.problem.space import read_space, with_horizon
from irlcheck.inputs.syntax.document import Node
from irlcheck.inputs.syntax.key_reader import KeyReader
from irlcheck.model.evidence import Panel
from irlcheck.model.labels import Space
from irlcheck.model.problem import DecisionProblem


class ProblemAsRead(NamedTuple):
    problem: DecisionProblem
    moves: GivenMoves | None  # those of unavailable pairs too, which a scenario may open
    panel: Panel | None  # read here, because the transitions may be its frequencies
    fields: dict[str, Node]  # the keys at the top of the spec, with an environment's own `available`
    destination: Array | None = None  # (S,): that of an environment


def read_problem(spec: KeyReader) -> ProblemAsRead:
    discount = spec.get("discount", read_discount)
    temperature = spec.get("temperature", lambda node: node.number("a positive number", 1 / limits.MAGNITUDE))
    space = with_horizon(spec, read_space(spec))
    refuse_oversized(spec, space)
    stated_terminal = spec.get("terminal", lambda node: read_terminal(node, space))
    terminal = np.zeros(len(space.states), dtype=bool) if stated_terminal is None else stated_terminal
    panel = spec.get("data", lambda node: read_panel(node, space, terminal))

    key = "dynamics" if "dynamics" in spec.fields else "transitions"
    needs: tuple[str, ...] = ("data",) if key in spec.fields and needs_data(spec.fields[key]) else ()
    moves = spec.get(key, lambda _: read_given_moves(spec.fields, space, panel), needs)
    needs = ("terminal", key) if spec.says("available", "listed") else ("terminal",)
    stated = spec.get("available", lambda node: read_available(node, space, terminal, moves), needs)
    available = every_action(space, terminal) if stated is None else stated
    transitions = None
    if moves is not None:
        valued_end = "terminal_value" in spec.fields
        transitions = spec.get(key, lambda _: moves.checked(available, valued_end), ("available", "terminal"))
    if discount == 1 and transitions and not _environments_end_elsewhere(spec):
        spec.get("discount", lambda node: require_exit(node, space, terminal, available, transitions))

    anchor = spec.get("anchor", lambda node: read_anchor(node, space))
    problem = DecisionProblem(
        space=space,
        terminal=terminal,
        available=available,
        anchor=np.full(len(space.states), -1) if anchor is None else anchor,
        temperature=temperature or 1.0,
        discount=discount,
        transitions=transitions,
        initial=spec.get("initial", lambda node: read_initial(node, space, terminal), ("terminal",)),
    )
    return ProblemAsRead(problem, moves, panel, spec.fields)


def every_action(space: Space, terminal: Array) -> Array:
    available = np.ones(space.shape, dtype=bool)
    available[terminal] = False
    return available


def read_discount(node: Node) -> float:
    return node.number("a number from 0 to 1", 0, 1)


def _environments_end_elsewhere(spec: KeyReader) -> bool:
    """If so, the top of the spec may only hold what they share, and need not end."""
    return any("terminal" in fields or "destination" in fields for fields in spec.peek_environments())


def require_exit(node: Node, space: Space, terminal: Array, available: Array, transitions: Transitions) -> None:
    if space.periods is not None:
        return
    unknown_moves = (available & ~transitions.known).any(axis=1) & terminal.any()
    trapped = np.flatnonzero(~transitions.reaching(available, terminal | unknown_moves))
    if len(trapped):
        raise node.error(
            "without a `horizon`, a discount of 1 needs a `terminal` state that every state can reach, "
            f"but state {space.states[trapped[0]]} reaches none"
        )
