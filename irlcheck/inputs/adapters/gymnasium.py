"""Gymnasium's toy-text environments, whose `P[state][action]` lists (probability, next state, reward, done)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from irlcheck.arrays import Array
from irlcheck.engine.graph import spread
from irlcheck.inputs.adapters.arrays import Keys, refusal, with_overrides
from irlcheck.model import Model

# The wrappers whose `step` passes the action on and the reward back. A time limit cuts a sample short, and the agent
# does not plan for it.
_FAITHFUL_WRAPPERS = {
    "Wrapper",
    "ObservationWrapper",
    "Autoreset",
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}


class _Moves(NamedTuple):
    """An entry for each move of positive probability."""

    state: Array
    action: Array
    probability: Array
    successor: Array
    reward: Array
    done: Array


class _World(NamedTuple):
    """The values of a spec's keys."""

    terminal: Array
    transitions: Keys
    reward: Array
    averaged: bool


def from_gymnasium(env: Any, overrides: Keys) -> Model:
    """With a panel, the environment's reward is not taken: it is no estimate from those choices."""
    world = _world(env)
    states, actions = world.reward.shape
    spec = {
        "name": getattr(getattr(env, "spec", None), "id", type(env).__name__),
        "states": states,
        "actions": actions,
        "terminal": world.terminal,
        "transitions": world.transitions,
        "recovered": {"reward": env} if overrides.get("data") is None else None,
    } | overrides
    if isinstance(recovered := spec["recovered"], Mapping) and _is_environment(recovered.get("reward")):
        paying = world if recovered["reward"] is env else _like(world, recovered["reward"])
        spec["recovered"] = {"averaged": paying.averaged, **recovered, "reward": paying.reward}
    for key in ("environments", "counterfactuals"):
        if isinstance(named := spec.get(key), Mapping):
            spec[key] = {name: _with_moves(changes, world) for name, changes in named.items()}
    return with_overrides(spec, {})


def _is_environment(value: Any) -> bool:
    return hasattr(value, "unwrapped") or isinstance(getattr(value, "P", None), Mapping)


def _with_moves(changes: Any, world: _World) -> Any:
    if isinstance(changes, Mapping) and _is_environment(changes.get("transitions")):
        return {**changes, "transitions": _like(world, changes["transitions"]).transitions}
    return changes


def _like(world: _World, env: Any) -> _World:
    other = _world(env)
    if other.reward.shape != world.reward.shape or not np.array_equal(other.terminal, world.terminal):
        raise refusal("a second environment needs the states, actions and terminal states of the first")
    return other


def _world(env: Any) -> _World:
    from scipy.sparse import coo_array

    inner = getattr(env, "unwrapped", env)
    table = getattr(inner, "P", None)
    if not isinstance(table, Mapping):
        raise refusal("expected a toy-text environment, which lists its transitions in `P`")
    _refuse_wrappers(env, inner)
    _refuse_unlisted_moves(inner)

    moves = _moves(table)
    terminal = _terminal(moves, len(table), getattr(inner, "initial_state_distrib", None))
    ends_elsewhere = moves.done & ~terminal[moves.successor] & ~terminal[moves.state]
    successor = np.where(ends_elsewhere, len(table), moves.successor)
    if ends_elsewhere.any():
        terminal = np.append(terminal, True)

    states = len(terminal)
    actions = len(table[0])
    pair = moves.state * actions + moves.action
    reward = np.bincount(pair, moves.probability * moves.reward, states * actions)
    matrix = coo_array((moves.probability, (pair, successor)), shape=(states * actions, states))
    transitions = {"file": matrix, "axes": ["state", "action", "next_state"]}
    return _World(terminal, transitions, reward.reshape(states, actions), _may_pay_on_arrival(moves, pair))


def _may_pay_on_arrival(moves: _Moves, pair: Array) -> bool:
    """Where every move is sure, `P` cannot show whether an action is paid for itself or for where it leads."""
    origin = moves.state if (moves.probability == 1).all() else pair
    return bool(np.diff(moves.reward)[np.diff(origin) == 0].any())


def _refuse_wrappers(env: Any, inner: Any) -> None:
    while env is not inner and hasattr(env, "env"):
        stepping = _classes_with_step(env)
        if stepping and not (_is_gymnasiums(stepping[0]) and stepping[0].__name__ in _FAITHFUL_WRAPPERS):
            raise refusal(
                f"the wrapper {type(env).__name__} can change actions, moves or rewards, so `P` is not its dynamics; "
                "pass `env.unwrapped` to audit the environment without it, or its own arrays to `Model.from_arrays`"
            )
        env = env.env


def _refuse_unlisted_moves(env: Any) -> None:
    if getattr(env, "fickle_passenger", False) and getattr(env, "fickle_probability", 1) > 0:
        raise refusal(
            "`P` is not this environment's dynamics: with `fickle_passenger` the destination can change once in an "
            "episode, which neither `P` nor the state records; make it with `fickle_passenger=False`"
        )
    stepping = _classes_with_step(env)
    toy_text = [kind for kind in stepping if kind.__module__.startswith("gymnasium.envs.toy_text.")]
    if toy_text and stepping[0] is not toy_text[0]:
        raise refusal(
            f"{stepping[0].__name__} replaces the `step` of {toy_text[0].__name__}, so `P` may not be its dynamics; "
            "pass its own arrays to `Model.from_arrays`"
        )


def _classes_with_step(env: Any) -> list[type]:
    """Those that define `step`, starting with the one whose `step` runs."""
    return [kind for kind in type(env).__mro__ if "step" in vars(kind)]


def _is_gymnasiums(kind: type) -> bool:
    return kind.__module__.startswith("gymnasium.")


def _moves(table: Mapping[int, Any]) -> _Moves:
    try:
        actions = max(map(len, table.values()))
        rows = [
            (state, action, float(probability), int(successor), float(reward), bool(done))
            for state in range(len(table))
            for action in range(actions)
            for probability, successor, reward, done in table[state][action]
            if probability
        ]
        moves = _Moves(*map(np.array, zip(*rows, strict=True)))
    except (LookupError, TypeError, ValueError):
        raise refusal(
            "expected `P[state][action]` to list (probability, next state, reward, done) for every state and action, "
            "each counted from 0"
        ) from None
    if moves.successor.min() < 0 or moves.successor.max() >= len(table):
        raise refusal(f"`P` lists {len(table):,} states, and a move to a state that is not among them")
    return moves


def _terminal(moves: _Moves, states: int, initial: Any) -> Array:
    """The states that end an episode, and that no episode can also pass through."""
    ends = np.bincount(moves.successor[moves.done], minlength=states) > 0
    starts = ~ends if initial is None else np.asarray(initial) > 0
    passed = spread(moves.state[~moves.done], moves.successor[~moves.done], starts)
    return ends & ~passed
