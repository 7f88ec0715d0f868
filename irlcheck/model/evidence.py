"""What was observed, and what the estimator made of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import Array, Values

SOURCES = ("contrasts", "reward", "policy", "q")  # in order of precedence
Tables = dict[tuple[str, ...], Values]  # by their keys in the spec


class Panel(NamedTuple):
    """Observed choices, in the order of the rows."""

    pair: Array
    successor: Array  # −1 where the next state was not observed
    individual: Array | None
    period: Array | None
    row: Array  # line in the file, or row counted from 1
    unused: int  # rows without a state or an action, or in a terminal state

    @property
    def people(self) -> Array:
        """Each row's individual, numbered from 0. Without ids, every row is one."""
        if self.individual is None:
            return np.arange(len(self.pair))
        return np.unique(self.individual, return_inverse=True)[1]

    @property
    def first_rows(self) -> Array:
        """Of each individual. Without ids, every row is one."""
        if self.individual is None or self.period is None:
            return np.arange(len(self.pair))
        order = np.lexsort((self.period, self.individual))
        return order[np.append(True, np.diff(self.individual[order]) != 0)]


class Recovered(NamedTuple):
    """What the estimator returned. The matrices are over the rows of X."""

    values: dict[str, Values]  # those of SOURCES that are given, in that order
    rewards: dict[str, Values]
    theta: Array | None = None
    standard_errors: Array | None = None
    covariance: Array | None = None
    weights: Array | None = None
    weight_matrix: Array | None = None
    g: Values | None = None
    h: Values | None = None
    averaged: bool = False  # its rewards depend on the next state, and are means under today's transitions

    @property
    def source(self) -> str | None:
        return next(iter(self.values), None)

    def tables(self, *sources: str) -> Tables:
        """Those of the `sources` that are given and then the maps in `rewards`."""
        own: Tables = {("recovered", key): self.values[key] for key in sources if key in self.values}
        return own | {("recovered", "rewards", name): values for name, values in self.rewards.items()}


@dataclass(frozen=True, eq=False)
class Evidence:
    stated_cover: Array | None = None  # (S, A): the spec's `covered`
    panel: Panel | None = None
    recovered: Recovered = field(default_factory=lambda: Recovered({}, {}))
    settled_cover: Array | None = None  # of environments side by side: what each one's own sources cover
