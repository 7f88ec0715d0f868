"""What a panel says of a free table of rewards, with each cell taken as a parameter."""

import numpy as np

from irlcheck.analysis import Analysis, once
from irlcheck.analysis.identifiability.invisible_tables import table_of
from irlcheck.analysis.samples.maximum_likelihood import Estimate, maximum_likelihood
from irlcheck.analysis.samples.panel import choice_counts
from irlcheck.analysis.variants import cells_as_features
from irlcheck.arrays import Array, any_action


@once
def with_parameters(analysis: Analysis) -> Analysis:
    """The same analysis, unless its reward is a table. Raises `Unsolved` if that is too large."""
    model = analysis.model
    return analysis if model.features else Analysis(cells_as_features(model))


def panel_estimate(analysis: Analysis) -> Estimate:
    """By maximum likelihood, of the parameters or else of the table's cells."""
    return maximum_likelihood(with_parameters(analysis))


def never_chosen(analysis: Analysis) -> Array:
    """The numbered pairs that the panel could have shown in the states that it visits, and does not."""
    seen = choice_counts(analysis) > 0
    return np.flatnonzero(analysis.model.problem.available & any_action(seen)[:, None] & ~seen)


def lacks_an_estimate(analysis: Analysis) -> bool:
    """Whether the panel leaves without a finite estimate some part of the reward that behaviour identifies."""
    model = analysis.model
    if model.evidence.panel is None or model.segments:
        return False
    if model.features is None:
        if not len(never_chosen(analysis)):
            return False
        if not table_of(model).tying.joins_pairs:  # such a pair's own reward can fall for ever
            return True
    return not panel_estimate(analysis).is_finite
