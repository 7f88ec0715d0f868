"""Latent segments, each analysed as a model of its own."""

from dataclasses import replace

import numpy as np

from irlcheck.analysis import Analysis, Missing, once
from irlcheck.analysis.samples.panel import panel_of
from irlcheck.arrays import TINY, Array

_MIXING_STEPS = 100  # of expectation and maximisation; with the policies given, only the shares are unknown


@once
def segment_analyses(analysis: Analysis) -> dict[str, Analysis]:
    model = analysis.model
    if not model.segments:
        raise Missing("`segments`")
    return {name: Analysis(replace(model, evidence=evidence)) for name, evidence in model.segments.items()}


def mixed_policy(analysis: Analysis, policies: list[Array]) -> Array:
    """The choice probabilities of the pooled panel, with the segments' shares and members estimated from it."""
    panel = panel_of(analysis.model)
    states, actions = analysis.model.space.shape
    state = panel.pair // actions
    person = panel.people
    stacked = np.array(policies)
    known = np.isfinite(stacked).all(axis=(0, 2))
    chances = np.where(known[state], stacked.reshape(len(policies), -1)[:, panel.pair], 1)
    logs = np.array([np.bincount(person, np.log(np.maximum(each, TINY))) for each in chances])
    likelihoods = np.exp(logs - logs.max(axis=0))

    # Without ids, nothing but the choices in a state says which segments are there, so each state has its own shares.
    pool = state if panel.individual is None else np.zeros(logs.shape[1], dtype=int)
    membership = np.full(logs.shape, 1 / len(policies))
    for _ in range(_MIXING_STEPS):
        membership = np.array([np.bincount(pool, each)[pool] for each in membership]) * likelihoods
        membership /= np.maximum(membership.sum(axis=0), TINY)
    presence = np.array([np.bincount(state, each[person], states) for each in membership]) + TINY
    return np.einsum("ks,ksa->sa", presence / presence.sum(axis=0), stacked)
