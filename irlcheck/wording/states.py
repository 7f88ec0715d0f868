"""States, pairs, and values over them."""

from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import Any

import numpy as np

from irlcheck.arrays import Array, largest, without_solver_error
from irlcheck.model.labels import Space, States
from irlcheck.report import Heatmap
from irlcheck.wording.phrases import LISTED, listing, number

_FEW = 4  # values that a sentence can spell out
_CITED = 3  # examples, where it cannot
_SAME = 1e-6  # values within this share of each other print alike
_REPR_STATES = 100
_BLOCK = 10_000  # states whose values are Python objects at one time


def state_list(states: States, which: Array, most: int = LISTED) -> str:
    if states.stage is not states and len(which):
        return _over_periods(states, which, most)
    return f"{_heading(states, len(which))} {_bare_list(states, which, most)}"


def _heading(states: States, count: int) -> str:
    noun = "state" if count == 1 else "states"
    return noun if len(states.variables) == 1 else f"{noun} ({','.join(states.variables)}) ="


def _bare_list(states: States, which: Array, most: int) -> str:
    if len(states.variables) == 1:
        return listing((states[int(s)] for s in which), len(which), most)
    return listing((f"({','.join(states.values(int(s)))})" for s in which), len(which), most)


def _over_periods(states: States, which: Array, most: int) -> str:
    """Periods that follow one another and hold the same states are named together."""
    periods = states.variables["period"]
    chosen = np.zeros((len(periods), len(states.stage)), dtype=bool)
    chosen.ravel()[which] = True
    starts = np.flatnonzero(np.append(True, (chosen[1:] != chosen[:-1]).any(axis=1))).tolist()
    runs = [range(start, stop) for start, stop in pairwise([*starts, len(periods)]) if chosen[start].any()]

    parts = []
    headed = False
    for run in runs[:_CITED]:
        own = np.flatnonzero(chosen[run.start])
        if len(own) == len(states.stage) > 1:
            where = "every state"
        else:
            where = _bare_list(states.stage, own, most)
            where = where if headed else f"{_heading(states.stage, len(which))} {where}"
            headed = True
        when = f"period {periods[run[0]]}" if len(run) == 1 else f"periods {periods[run[0]]} to {periods[run[-1]]}"
        parts.append(f"{where} in {when}")
    if len(runs) > _CITED:
        parts.append(f"{chosen[runs[_CITED].start :].sum():,} more in later periods")
    return "; ".join(parts)


def pair_list(space: Space, pairs: Array) -> str:
    return listing(map(space.describe, pairs), len(pairs), most=_CITED)


def state_values(states: States, values: Array) -> str:
    """A function of the state in brief: by a variable, by its few levels, or else where it is largest."""
    values = without_solver_error(values)
    if number(values.min()) == number(values.max()):
        return f"{number(values[0])} in every state"

    def in_states(which: Array) -> str:
        return listing([f"{number(values[s])} in {state_list(states, np.array([s]))}" for s in which])

    first = values[: len(states.stage)]
    if len(first) < len(values) and np.allclose(values.reshape(-1, len(first)), first, _SAME, 0):
        return f"{state_values(states.stage, first)}, in every period"
    if by_variable := _by_one_variable(states, values):
        return by_variable
    if len(values) <= _FEW:
        return in_states(np.arange(len(values)))
    levels, level_of, sizes = np.unique(values.astype(np.float32), return_inverse=True, return_counts=True)
    if len(levels) > _FEW:
        return f"{in_states(largest(values, _CITED))} (its largest values; the JSON report has all)"
    order = np.lexsort((levels == 0, sizes))  # the commonest level comes last, and 0 last among equals
    parts = [f"{number(levels[at])} in {state_list(states, np.flatnonzero(level_of == at), _CITED)}" for at in order]
    if sizes[order[-1]] > 1:
        parts[-1] = f"{number(levels[order[-1]])} elsewhere"
    return listing(parts)


def _by_one_variable(states: States, values: Array) -> str | None:
    if len(states.variables) == 1:
        return None
    for name, labels in states.variables.items():
        levels = values[np.arange(len(labels)) * states.strides[name]]
        if np.allclose(levels[states.codes(name)], values, rtol=_SAME, atol=0):
            by_level = (f"{number(level)} where {name} = {labels[at]}" for at, level in enumerate(levels))
            return listing(by_level, len(labels))
    return None


class ByState(Mapping[str, Any]):
    """An (S,) or (S, A) array seen as state → value, or state → action → value, without spelling it out."""

    def __init__(self, space: Space, values: Array) -> None:
        self.space = space
        self.array = values

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[str]:
        return map(self.space.states.key, range(len(self)))

    def __getitem__(self, label: str) -> Any:
        if (state := self.space.states.find(str(label))) < 0:
            raise KeyError(label)
        return self._entry(self.array[state].tolist())

    def items(self) -> Any:
        blocks = (self.array[start : start + _BLOCK].tolist() for start in range(0, len(self), _BLOCK))
        return zip(self, map(self._entry, chain.from_iterable(blocks)), strict=True)

    def _entry(self, value: Any) -> Any:
        return dict(zip(self.space.actions, value, strict=True)) if isinstance(value, list) else value

    def __repr__(self) -> str:
        return repr(dict(self.items())) if len(self) <= _REPR_STATES else f"<values for {len(self):,} states>"


def pair_entry(space: Space, pair: int, **values: Any) -> dict[str, Any]:
    state, action = space.labels(pair)
    return {"state": state, "action": action, **values}


def pair_chart(title: str, space: Space, values: Array, where: Array, kind: str) -> Heatmap:
    return Heatmap(title, np.where(where, values, np.float32("nan")), space.states, space.actions, kind)
