"""Joining `parameters` to what reads them: `features` or `utility`, `terminal_value` and `discount`."""

import keyword
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from irlcheck import limits
from irlcheck.arrays import Array
from irlcheck.errors import InputError, Problems, near_match, quote
from irlcheck.inputs.panels import covariates
from irlcheck.inputs.rewards.features import check_count
from irlcheck.inputs.rewards.parameters import StatedParameters
from irlcheck.inputs.rewards.utility import Formulas
from irlcheck.inputs.syntax.document import Node
from irlcheck.inputs.syntax.key_reader import KeyReader
from irlcheck.inputs.syntax.shared import spec_key
from irlcheck.model import Model
from irlcheck.model.labels import Labels, Space, States
from irlcheck.model.parameters import Form, Function, Jets, Parameter, Utility, WeightedSum
from irlcheck.model.problem import DecisionProblem
from irlcheck.model.rewards import Features

_NEEDS = ("parameters", "features", "available", "terminal", "horizon", "discount", "transitions", "dynamics")
_RESERVED = ("state", "action", "true", "false")


def with_parameters(
    spec: KeyReader, problem: DecisionProblem, stated: StatedParameters, features: Features | None
) -> Features | None:
    """The features as they are, if the spec has no `parameters`."""
    key = next((key for key in ("utility", "parameters") if key in spec.fields), None)
    if key is None:
        return features
    rewards = spec.get(key, lambda _: _rewards(spec, problem, stated, features), _NEEDS)
    if rewards is None:
        spec.failed.add("features")
    return rewards


def _rewards(
    spec: KeyReader, problem: DecisionProblem, stated: StatedParameters, features: Features | None
) -> Features:
    fields = spec.fields
    if "utility" in fields and features:
        raise fields["utility"].error("give `utility` or `features`, not both")
    if "parameters" not in fields:
        raise fields["utility"].error("this needs `parameters`: the names that its formulas read, with their values")
    if "utility" not in fields and not features:
        raise fields["parameters"].error("this needs `utility`, or `features` of the same names")
    _refuse_bad_names(stated, problem.space, features)
    parameters = dict.fromkeys(features.names if features else (), Parameter()) | stated.parameters
    utility: Function = WeightedSum(features) if features else Formulas(fields["utility"], problem.space, parameters)
    ending = _terminal_formulas(fields["terminal_value"], problem, parameters) if "terminal_value" in fields else None
    if ending is not None and not ending.reads:  # a known value is part of the problem
        ending = None
    form = Form(parameters, utility, ending, stated.discount, needed=problem.available)

    names = form.named("free")
    if not names:
        raise fields["parameters"].error(
            "every parameter is fixed or normalised, so nothing is left to identify; leave one free, with `min` and "
            "`max` if outside evidence bounds it, and a scenario then gives its range"
        )
    check_count(fields["parameters"], len(names), problem.space)
    like = features or Features(names=(), array=np.empty((*problem.space.shape, 0)))
    rewards = form.rewards(like, names, np.array([parameters[name].start for name in names]))
    if isinstance(utility, Formulas):
        _refuse_columns(stated, utility)
        rewards = replace(rewards, precision=utility.precision)
    _refuse_unread(stated, form)
    if stated.discount in names and problem.transitions is None:
        raise stated.nodes[stated.discount].error("a free discount needs `transitions` or `dynamics`")
    return rewards


def _refuse_bad_names(stated: StatedParameters, space: Space, features: Features | None) -> None:
    for name, node in stated.nodes.items():
        if features and name in features.names:
            continue
        if name in space.states.variables or name.lower() in _RESERVED:
            raise node.error(f"formulas already read `{name}`; give this parameter another name")
        if not features and (not name.isidentifier() or (keyword.iskeyword(name) and name != "lambda")):
            raise node.error("a formula cannot read this name; use letters, digits and `_`, and start with a letter")


def _refuse_columns(stated: StatedParameters, utility: Formulas) -> None:
    """`cost * cost` would be the parameter's square."""
    for name, node in stated.nodes.items():
        if name in utility.reads and covariates.could_mean(utility.node, utility.known.space, name):
            raise node.error(
                f"`data` has a column of this name too; call the parameter `b_{name}`, say, or set the column aside "
                f"with `columns: {{{name}: null}}`"
            )


def _refuse_unread(stated: StatedParameters, form: Form) -> None:
    read = {*form.utility.reads, form.discount}
    if form.terminal_value is not None:
        read |= form.terminal_value.reads
    problems = Problems()
    for name in (name for name in stated.nodes if name not in read):
        match = near_match(name, form.utility.reads - stated.nodes.keys())
        advice = f"did you mean {quote(match)}?" if match else "use it or remove it"
        message = f"this is no feature, and `utility`, `terminal_value` and `discount` do not read it; {advice}"
        problems.add(stated.nodes[name].error(message))
    problems.raise_any()


def _terminal_formulas(node: Node, problem: DecisionProblem, parameters: Collection[str]) -> Formulas:
    may_end_elsewhere = spec_key(node, "environments") is not None
    if problem.space.periods is None and not problem.terminal.any() and not may_end_elsewhere:
        raise node.error("no episode ends, so this is never collected; it needs `terminal` or `horizon`")
    if problem.transitions is None:
        raise node.error("this needs `transitions` or `dynamics`, which say where an episode ends")
    return Formulas(node, _one_period_later(problem.space), parameters, by_action=False)


def _one_period_later(space: Space) -> Space:
    if space.periods is None or space.periods.span is None:
        return space
    later = Labels(range(space.periods.span.start + 1, space.periods.span.stop + 1))
    return Space(States(space.states.variables | {"period": later}, later), space.actions)


def at_stated_values(spec: KeyReader, stated: StatedParameters, model: Model) -> Model:
    """With the reward class, discount and terminal value at `recovered.theta`, or else the parameters' values."""
    rewards = model.rewards
    problem = model.problem
    values: Jets = {}
    if isinstance(rewards, Utility):
        form = rewards.form
        theta = rewards.theta if model.recovered.theta is None else model.recovered.theta
        values = form.jets(rewards.names, theta)
        if model.recovered.theta is None:
            _require_values(stated, form, rewards)
        if not np.array_equal(theta, rewards.theta):
            rewards = form.rewards(rewards, rewards.names, theta)
        if isinstance(form.utility, Formulas) and not _is_finite(rewards, problem.available):
            form.utility.refuse_undefined(values, problem.available)
        if form.discount:
            problem = replace(problem, discount=float(values[form.discount].value))
    if "terminal_value" in spec.fields:
        ending = _terminal_formulas(spec.fields["terminal_value"], problem, values)
        ending.refuse_undefined(values, problem.ends)
        known = ending(values).value
        problem = replace(problem, terminal_value=np.where(np.isfinite(known), known, 0))
    return replace(model, rewards=rewards, problem=problem)


def _is_finite(rewards: Utility, used: Array) -> bool:
    """One fast pass clears the usual input."""
    squares = np.einsum("sak,sak->sa", rewards.array, rewards.array)
    return bool((np.maximum(squares, np.abs(rewards.at_theta))[used] <= limits.MAGNITUDE).all())


def _require_values(stated: StatedParameters, form: Form, rewards: Utility) -> None:
    """Only a linear reward has the same features everywhere."""
    ending = None if form.terminal_value is None else form.terminal_value(form.jets(rewards.names, rewards.theta))
    if rewards.is_linear and (ending is None or ending.linear):
        return
    message = "the formulas are not linear in the parameters, so each needs a value, such as your estimate"
    bare = [name for name in rewards.names if name in stated.nodes and form.parameters[name].value is None]
    if bare:
        raise InputError.first_of((stated.nodes[name].problem(message) for name in bare), len(bare))
