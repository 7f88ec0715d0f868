"""Facts about one model: typed, computed once, and with no prose or status.

A function of an `Analysis` gives a fact. It raises `Missing` if the spec lacks an input, and `Unsolved` if a
computation has no trustworthy answer; `attempt` turns either into the value `Unknown`.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from numpy.linalg import LinAlgError

from irlcheck.engine import Unsolved
from irlcheck.model import Model
from irlcheck.model.rewards import Features
from irlcheck.unknown import Unknown

Arguments = ParamSpec("Arguments")
Fact = TypeVar("Fact")


class Missing(Exception):
    """The spec lacks an input. The message names the key that would supply it."""

    @staticmethod
    def among(inputs: Mapping[str, object]) -> "Missing":
        """Those that are None."""
        return Missing(" and ".join(key for key, value in inputs.items() if value is None))


class Analysis:
    """A model, and the facts found about it so far."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.found: dict[Hashable, Any] = {}

    def attempt(
        self,
        fact: Callable[Concatenate["Analysis", Arguments], Fact],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Fact | Unknown:
        try:
            return fact(self, *arguments, **keywords)
        except Missing as missing:
            return Unknown(f"it needs {missing}", needs=str(missing))
        except Unsolved as reason:
            return Unknown(str(reason))
        except LinAlgError:
            return Unknown("a matrix is too close to singular to factorise")


def once(fact: Callable[Concatenate[Analysis, Arguments], Fact]) -> Callable[Concatenate[Analysis, Arguments], Fact]:
    """Compute a fact once for each analysis and positional arguments, however many checks use it."""

    @wraps(fact)
    def remembered(analysis: Analysis, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Fact:
        key = (fact, *arguments, *keywords.items())
        if key not in analysis.found:
            try:
                analysis.found[key] = fact(analysis, *arguments, **keywords)
            except Unsolved as error:  # failing again would take as long again
                analysis.found[key] = error
        if isinstance(analysis.found[key], Unsolved):
            raise analysis.found[key]
        return analysis.found[key]

    return remembered


def named_features(model: Model) -> Features:
    """The reward class, for a fact that is about named parameters."""
    if model.features is None:
        raise Missing("`features`")
    return model.features
