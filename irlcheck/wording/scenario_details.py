"""A scenario in the JSON report."""

from typing import Any

import numpy as np

from irlcheck.analysis.behaviour import size_of
from irlcheck.analysis.claims.predictions import Prediction
from irlcheck.analysis.claims.scenarios import Outlook, ProjectionGap
from irlcheck.analysis.claims.transfer import Transfer
from irlcheck.analysis.claims.witnesses import Witness
from irlcheck.model import Model
from irlcheck.unknown import Truth, Unknown
from irlcheck.wording.figures import ends, sampling_details
from irlcheck.wording.states import ByState, pair_entry
from irlcheck.wording.witnesses import theta_details


def details(model: Model, name: str, outlook: Outlook) -> dict[str, Any]:
    witness, gap, maps = outlook.witness, outlook.projection_gap, outlook.transfer
    found: dict[str, Any] = {
        "claims": list(outlook.claims),
        "identified": _not(outlook.choices_are_open),
        "welfare_identified": _not(outlook.welfare_is_open),
        **_outcomes(model, outlook.prediction),
        "max_policy_gap": outlook.policy_gap,
        "uncovered_mass": outlook.uncovered_share,
        "witness": _witness(model, name, witness) if isinstance(witness, Witness) else None,
    }
    if outlook.openness and model.features:
        found["least_repairs"] = [[model.features.names[k] for k in each] for each in outlook.openness.repairs]
    if isinstance(gap, ProjectionGap):
        blamed = zip(gap.pairs, gap.misfit, strict=True)
        found["responsible"] = [pair_entry(model.space, pair, misfit=misfit) for pair, misfit in blamed]
    if maps is not None:
        found["transfer"] = _transfer(model, maps) if isinstance(maps, Transfer) else maps
    return found


def _not(truth: Truth) -> Truth:
    return truth if isinstance(truth, Unknown) else not truth


def _outcomes(model: Model, predicted: Prediction | Unknown | None) -> dict[str, Any]:
    if not isinstance(predicted, Prediction):
        return {"welfare_change": predicted, "share_change": predicted}
    shares = dict(zip(model.space.actions, predicted.shares, strict=True))
    found = {
        "welfare_change": ends(predicted.welfare),
        "share_change": {action: ends(each) for action, each in shares.items()},
        "searched": predicted.searched,
    }
    if model.evidence.panel is None:
        return found
    return found | sampling_details("welfare_change", predicted.welfare) | sampling_details("share_change", shares)


def _witness(model: Model, name: str, witness: Witness) -> dict[str, Any]:
    pairs = model.problem.available | model.scenarios[name].available
    first, second = (ByState(model.space, np.where(pairs, reward, np.nan)) for reward in witness.rewards)
    return {"first": first, "second": second, **theta_details(model, witness), "policy_gap": size_of(witness.change)}


def _transfer(model: Model, maps: Transfer) -> dict[str, Any]:
    gaps = {"policy_gap": maps.change.size, "policy_gap_today": maps.today}
    return {"maps": [maps.first, maps.second], **pair_entry(model.space, maps.change.pair), **gaps}
