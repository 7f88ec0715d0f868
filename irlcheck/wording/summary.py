"""The line under a report's title."""

import numpy as np

from irlcheck.analysis.variants import discount_is_free
from irlcheck.model import Model
from irlcheck.model.parameters import Form
from irlcheck.model.stacked import stated_space
from irlcheck.wording.phrases import count, listing


def describe(model: Model) -> str:
    parts = [*_sizes(model), _parameters(model), discount_text(model), *_evidence(model), _anchor(model)]
    return ", ".join(filter(None, parts))


def _sizes(model: Model) -> list[str]:
    space = stated_space(model)
    states, actions = space.stage.shape
    parts = [count(states, "state"), count(actions, "action")]
    if model.parts:
        parts.append(count(len(model.parts), "environment"))
    elif terminal := np.count_nonzero(space.by_period(model.problem.terminal).all(axis=0)):
        parts[0] += f" ({terminal:,} terminal)"
    if model.problem.environments:
        parts.append(count(len(model.problem.environments), "other environment"))
    if space.periods is not None:
        parts.append(count(len(space.periods), "period"))
    return parts


def _parameters(model: Model) -> str:
    if model.features is None:
        return ""
    form = Form.of(model.features)
    held = [f"{len(names):,} {role}" for role in ("fixed", "normalised") if (names := form.named(role))]
    return count(len(form.parameters), "parameter") + (f" ({listing(held)})" if held else "")


def discount_text(model: Model) -> str:
    discounts = [each.problem.discount for each in model.parts.values() or [model]]
    known = sorted({discount for discount in discounts if discount is not None})
    if not known:
        return ""
    text = f"β = {known[0]:.10g}" + (f" to {known[-1]:.10g}" if len(known) > 1 else "")
    return f"{text} (free)" if discount_is_free(model) else text


def _evidence(model: Model) -> list[str]:
    problem, parts = model.problem, []
    if model.evidence.panel is not None:
        parts.append(count(len(model.evidence.panel.pair), "observed choice"))
    if problem.estimated:
        parts.append("transitions estimated")
    if not model.fully_covered:
        parts.append(f"{np.count_nonzero(model.covered):,} of {np.count_nonzero(problem.available):,} pairs covered")
    return parts


def _anchor(model: Model) -> str:
    """Only one that the spec declares."""
    anchor = model.problem.anchor
    if anchor.max() < 0:
        return ""
    return f"reference action: {model.space.actions[anchor[0]] if anchor.min() == anchor.max() else 'by state'}"
