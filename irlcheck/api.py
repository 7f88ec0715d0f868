"""The Python interface. The command line calls the same functions."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from importlib import import_module
from typing import Any

from irlcheck.audit import audit, survey
from irlcheck.catalog import CHECKS, check_id
from irlcheck.engine import blas
from irlcheck.errors import InputError, Problem, Problems, unknown
from irlcheck.inputs.rewards.recovered import read_map
from irlcheck.inputs.spec import read_spec
from irlcheck.inputs.syntax.document import Node, from_python
from irlcheck.inputs.syntax.garbage import uncollected
from irlcheck.inputs.syntax.yaml_file import from_yaml
from irlcheck.model import Model
from irlcheck.report import Report, Result, Status

__all__ = ["InputError", "Model", "Report", "Result", "Status", "boundaries", "check", "compare", "load"]

Path = str | os.PathLike[str]

# Up to these sizes, no dense factorisation takes one thread more than a second or two.
_SMALL_ROWS = 2000
_SMALL_FEATURES = 500


def load(path: Path, *, contrasts: Any = None, reward: Any = None, policy: Any = None) -> Model:
    """Read a YAML spec. The keywords are arrays or files that replace its recovered values.

    Raises `InputError` with every problem found.
    """
    given = {"contrasts": contrasts, "reward": reward, "policy": policy}
    with uncollected():
        return read_spec(from_yaml(os.fspath(path)), _nodes({k: v for k, v in given.items() if v is not None}))


def check(
    model: Model | Path,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    *,
    strict: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Run every check, or those in `select`, which then count whatever the spec ignores.

    A check in `ignore` is reported but cannot fail. With `strict`, a warning makes `report.ok` false.
    `progress` is called with the name of each check as it starts.
    """
    model, selected = _model(model), check_names(select or ())
    with _threads_for(model, selected):
        report = audit(model, selected, check_names(ignore), progress)
    return replace(report, strict=strict)


def compare(model: Model | Path, first: Any, second: Any, *others: Any, strict: bool = False) -> Report:
    """Check whether reward maps (arrays, data frames or files) agree up to shaping."""
    rewards = {"first": first, "second": second} | {f"reward {n}": other for n, other in enumerate(others, 3)}
    return check(with_rewards(_model(model), rewards), ["compare"], strict=strict)


def boundaries(model: Model | Path | None = None) -> Report:
    """What each estimator can claim and, given a model, whether its conditions hold there."""
    if model is None:
        return survey(None)
    model = _model(model)
    with _threads_for(model):
        return survey(model)


def with_rewards(model: Model, rewards: Mapping[str, Any]) -> Model:
    """The model with these maps to compare. A single one is set beside the spec's own."""
    problems = Problems()
    maps = {}
    if len(rewards) == 1:
        own = model.recovered.values
        maps = dict(model.recovered.rewards) or {key: own[key] for key in own if key == "reward"}
    for name, node in _nodes(rewards).items():
        with problems.collect():
            maps[name] = read_map(node, model)
    problems.raise_any()
    lines = {key: line for key, line in model.lines.items() if key[:2] != ("recovered", "rewards")}
    return replace(model.with_recovered(model.recovered._replace(rewards=maps)), lines=lines)


def check_names(names: Iterable[str]) -> set[str]:
    """Check names, given singly or joined by commas."""
    texts = [names] if isinstance(names, str) else names
    found = {check_id(name.strip()) for text in texts for name in text.split(",")}
    if strangers := sorted(found - set(CHECKS)):
        raise InputError(*(Problem(None, None, unknown("check", name, CHECKS)) for name in strangers))
    return found


def _threads_for(model: Model, selected: Collection[str] = ()) -> AbstractContextManager[None]:
    """One BLAS thread, unless the model has matrices that are large enough to repay more."""
    recovered = model.recovered
    by_pair = recovered.covariance is not None or recovered.weight_matrix is not None
    states, actions = model.space.shape
    rows = states * actions if by_pair else states
    if rows > _SMALL_ROWS or (model.features is not None and model.features.size > _SMALL_FEATURES):
        blas.threads.release()
        return nullcontext()
    if model.problem.transitions is not None and set(selected) != {"rank"} and not blas.threads.held_back:
        import_module("scipy.linalg")  # now, so that its own BLAS is limited too
    return blas.threads.only_one()


def _nodes(values: Mapping[str, Any]) -> dict[str, Node]:
    return from_python({key: {"file": v} if isinstance(v, os.PathLike) else v for key, v in values.items()}).value


def _model(model: Model | Path) -> Model:
    return model if isinstance(model, Model) else load(model)
