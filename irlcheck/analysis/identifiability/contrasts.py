"""What the contrasts X say of θ: their rank, and which features vary by action."""

from functools import partial
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, named_features, once, penalties, printing
from irlcheck.analysis.identifiability.combinations import Combination, identified_combinations
from irlcheck.analysis.identifiability.invisible_parameters import identified_by_behaviour, reportable
from irlcheck.analysis.rounding import margin_tolerance
from irlcheck.arrays import Array
from irlcheck.engine.contrasts import variation
from irlcheck.engine.spectrum import Columns, Dependencies, Spectrum, analyse, single_margins
from irlcheck.unknown import Unknown


def _variation(analysis: Analysis, pairs: Array) -> Columns:
    return penalties.apart(analysis, partial(variation, named_features(analysis.model).flow.array), pairs)


@once
def _covered_variation(analysis: Analysis) -> Columns:
    return _variation(analysis, analysis.model.covered)


@once
def _variation_anywhere(analysis: Analysis) -> Columns:
    model = analysis.model
    return _covered_variation(analysis) if model.fully_covered else _variation(analysis, model.problem.available)


class ContrastRank(NamedTuple):
    """Of the action features: those that are not declared `state_only`."""

    names: list[str]
    used: Array  # (K,): which those are
    contrasts: int  # the rows of X
    spectrum: Spectrum
    dependencies: Dependencies
    printed: bool = False  # the margin is within the digits that the features were printed to
    penalised: bool = False  # it is thin, and some feature holds huge penalties
    # Where the rank is deficient:
    possible_rank: int = 0  # with data on every pair
    variation: "ActionVariation | None" = None
    by_behaviour: Array | Unknown | None = None  # the parameters that the dynamics identify
    reportable: Dependencies | Unknown | None = None  # over all the features
    combinations: list[Combination] | Unknown | None = None  # which that leaves identified


@once
def contrast_rank(analysis: Analysis) -> ContrastRank:
    model = analysis.model
    features = named_features(model)
    used = ~features.declared
    if not used.any():
        raise Missing("a feature in `features` that is not declared `state_only`")
    names = [features.names[k] for k in np.flatnonzero(used)]
    contrasts = int(np.count_nonzero(model.covered) - np.count_nonzero(model.covered_states))
    spectrum = analyse(_covered_variation(analysis).subset(used), margin_tolerance(model))
    found = ContrastRank(names, used, contrasts, spectrum, spectrum.reduced())
    if spectrum.rank == len(names):
        if not printing.may_be_printing(spectrum):
            return found
        bounds = printing.printing_of_fit(model, np.eye(features.size)[:, used] @ spectrum.weakest)
        penalised = bool(penalties.in_features(analysis).pairs.any())
        return found._replace(printed=printing.is_printing(spectrum, bounds[model.covered]), penalised=penalised)
    anywhere = (
        spectrum if model.fully_covered else analyse(_variation_anywhere(analysis).subset(used), spectrum.tolerance)
    )
    return found._replace(
        possible_rank=anywhere.rank,
        variation=action_variation(analysis),
        by_behaviour=analysis.attempt(identified_by_behaviour),
        reportable=analysis.attempt(reportable),
        combinations=analysis.attempt(identified_combinations),
    )


class ActionVariation(NamedTuple):
    """Each array has an entry for each feature."""

    declared: Array  # as a state reward
    margins: Array  # its variation by action, as a share of its size: anywhere if declared, else where covered
    varies: Array  # that margin is beyond rounding
    varies_anywhere: Array
    varies_where_covered: Array
    by_behaviour: Array | Unknown  # the parameters that the dynamics identify


@once
def action_variation(analysis: Analysis) -> ActionVariation:
    model = analysis.model
    declared = named_features(model).declared
    tolerance = margin_tolerance(model)
    covered = anywhere = single_margins(_covered_variation(analysis), tolerance)
    if not model.fully_covered and (declared.any() or (covered <= tolerance).any()):
        anywhere = single_margins(_variation_anywhere(analysis), tolerance)
    margins = np.where(declared, anywhere, covered)
    varies = margins > tolerance
    by_behaviour: Array | Unknown = Unknown("no feature needs the dynamics")
    if (~declared & ~varies).any():
        by_behaviour = analysis.attempt(identified_by_behaviour)
    return ActionVariation(declared, margins, varies, anywhere > tolerance, covered > tolerance, by_behaviour)
