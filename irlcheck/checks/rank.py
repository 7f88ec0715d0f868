"""Do the contrasts identify the action features' parameters?"""

import numpy as np

from irlcheck.analysis import Analysis, named_features
from irlcheck.analysis.identifiability.combinations import plain
from irlcheck.analysis.identifiability.contrasts import ContrastRank, contrast_rank
from irlcheck.arrays import Array
from irlcheck.checks import shaping
from irlcheck.engine.spectrum import Dependencies
from irlcheck.model import Model
from irlcheck.model.gate import Gate
from irlcheck.report import Finding, Words
from irlcheck.unknown import Unknown
from irlcheck.verdict import Check, Verdict
from irlcheck.wording import parameters
from irlcheck.wording.behaviour import zero_probability_notes
from irlcheck.wording.features import flat_findings
from irlcheck.wording.known import THE_DIFFERENCE, lines, normalise
from irlcheck.wording.parameters import chosen, combination
from irlcheck.wording.phrases import count, first_findings, listing, number


def judge(facts: ContrastRank, gate: Gate) -> Verdict:
    return Verdict(
        fail_if={"deficient": facts.spectrum.rank < len(facts.names)},
        warn_if={"thin": gate.is_thin(facts.spectrum.margin) or (facts.printed and gate.tolerance.rank is None)},
    )


def excuse(analysis: Analysis) -> str | Unknown:
    facts = analysis.attempt(contrast_rank)
    if isinstance(facts, Unknown):
        return ""
    needed = facts.used.copy()
    if facts.dependencies.pivots:
        needed[facts.used] = facts.dependencies.unidentified
    return shaping.dynamics_suffice(analysis, needed)


def explain(model: Model, facts: ContrastRank, verdict: Verdict) -> Words:
    names, spectrum, found = facts.names, facts.spectrum, facts.dependencies
    words = Words(
        f"The contrasts identify {parameters.all_parameters(names)}.",
        f"rank X = {spectrum.rank} of {len(names)} on {count(facts.contrasts, 'contrast')}",
        parameters.spectrum_details(names, spectrum, found) | {"features": len(names), "contrasts": facts.contrasts},
        listings=[parameters.identified_listing("Identified by the contrasts", names, found)],
        charts=parameters.spectrum_charts("X", names, spectrum, found),
    )
    if verdict["deficient"]:
        words.summary = f"The contrasts do not identify {listing(chosen(names, found.unidentified))}."
        words.findings = _findings(model, facts)
        words.notes = _prospects(model, facts)
    else:
        words.formal += f", margin {number(spectrum.margin, 2)}"
        if verdict["thin"]:
            words.summary = f"The rank is full by a thin margin of {number(spectrum.margin, 2)}."
            printed = facts.printed and not model.gate.is_thin(spectrum.margin)
            effect = "barely changes any contrast"
            words.findings = [parameters.thin_finding(model, names, spectrum, effect, printed, facts.penalised)]
    words.notes += zero_probability_notes(model)
    return words


def _findings(model: Model, facts: ContrastRank) -> list[Finding]:
    assert facts.variation is not None
    directions, pivots = facts.dependencies
    alone = np.count_nonzero(directions, axis=1) == 1
    flat = facts.used.copy()
    flat[facts.used] = directions[alone].any(axis=0)
    dependent = np.flatnonzero(~alone)
    findings = (_dependency(model, facts, directions[at], pivots[at]) for at in dependent)
    return flat_findings(model, facts.variation, flat) + first_findings(findings, len(dependent))


def _dependency(model: Model, facts: ContrastRank, direction: Array, pivot: int) -> Finding:
    names = facts.names
    name = names[pivot]
    others = np.where(np.arange(len(names)) == pivot, 0, -direction)
    fix = f"{normalise(model, [name])}."
    if _saved(facts)[pivot]:
        known = f"set {lines(model, [name], 'fixed')} under `parameters`, from outside evidence"
        fix = f"Estimate θ from the policy, where the dynamics identify {name}. To use contrasts alone, {known}."
    for_any = "For any t" if named_features(model).is_linear else "To first order"
    return Finding(
        f"Δ{name} = {combination(names, others, prefix='Δ')} in every covered contrast.",
        f"{for_any}, {parameters.shift(names, direction)} changes no contrast.",
        fix,
        ("features", name),
        parameters.subjects(names, direction),
    )


def _saved(facts: ContrastRank) -> Array:
    """The action features that the dynamics are known to identify."""
    identified = facts.by_behaviour
    return identified[facts.used] if isinstance(identified, np.ndarray) else np.zeros(len(facts.names), dtype=bool)


def _prospects(model: Model, facts: ContrastRank) -> list[str]:
    """What is left, and what would bring back the rest. Where there are dynamics, only behaviour says what is left."""
    names = facts.names
    notes = []
    if isinstance(facts.reportable, Dependencies):
        if facts.reportable.pivots and isinstance(facts.combinations, list):
            notes.append(parameters.still_identified(named_features(model).names, facts.combinations))
    elif not model.problem.has_dynamics:
        is_linear = named_features(model).is_linear
        notes.append(parameters.still_identified(names, plain(facts.dependencies, is_linear)))
    if not _saved(facts)[facts.dependencies.pivots].all():
        notes.append(THE_DIFFERENCE)
    if facts.contrasts < len(names):
        notes.append(f"There are fewer contrasts ({facts.contrasts}) than features ({len(names)}).")
    if facts.possible_rank > facts.spectrum.rank:
        verb = "restore" if facts.possible_rank == len(names) else "raise"
        notes.append(f"Data on the uncovered pairs would {verb} the rank to {facts.possible_rank} of {len(names)}.")
    if isinstance(facts.reportable, Dependencies):
        rescued = facts.dependencies.unidentified & ~facts.reportable.unidentified[facts.used]
        if saved := chosen(names, rescued):
            notes.append(f"The dynamics identify {listing(saved)} from the policy, although the contrasts do not.")
    return notes


CHECK = Check("rank", contrast_rank, judge, explain, excuse)
