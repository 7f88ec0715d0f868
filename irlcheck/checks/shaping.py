"""Does behaviour pin the reward down, within the class that the model allows?"""

import numpy as np

from irlcheck.analysis import Analysis, named_features
from irlcheck.analysis.claims.ambiguity import Ambiguity, Locality, Normalisation, ambiguity
from irlcheck.analysis.identifiability.identification import Identification, Parameters
from irlcheck.analysis.identifiability.invisible_parameters import identified_by_behaviour
from irlcheck.arrays import Array
from irlcheck.model import Model
from irlcheck.model.gate import Gate
from irlcheck.report import Finding, Words
from irlcheck.unknown import Unknown
from irlcheck.verdict import Check, Verdict
from irlcheck.wording import parameters
from irlcheck.wording.directions import direction_findings, restricting_finding
from irlcheck.wording.figures import ends, range_text
from irlcheck.wording.known import THE_DIFFERENCE, any_of
from irlcheck.wording.parameters import TERMS, chosen
from irlcheck.wording.phrases import MORE_MOVES, listing, number, sentences
from irlcheck.wording.states import ByState
from irlcheck.wording.tables import table_words

_LEADS = 0.1  # of the largest loading: a parameter that is named for a noisy direction


def judge(facts: Ambiguity, gate: Gate) -> Verdict:
    found = facts.identification
    return Verdict(
        fail_if={"free beyond a constant": found.free.dimensions > 0},
        warn_if={
            "only the level is free": found.level_moves_parameters,
            "rests on unobserved pairs": found.weakness.unobserved,
            "too few moves to tell": found.weakness.unsettled,
            "thin": found.weakness.thin and gate.tolerance.rank is None,
            "a normalisation restricts": facts.normalising_restricts,
        },
    )


def excuse(analysis: Analysis) -> str:
    model = analysis.model
    if model.rewards.is_restricted or model.problem.environments or model.parts or model.gate.method:
        return ""
    return "The spec claims no particular reward, so it does not rely on this."


def dynamics_suffice(analysis: Analysis, needed: Array) -> str | Unknown:
    """The excuse of a check on the contrasts: that none are given, and behaviour identifies the `needed` parameters."""
    if "contrasts" in analysis.model.recovered.values:
        return ""
    identified = analysis.attempt(identified_by_behaviour)
    if isinstance(identified, Unknown):
        return "" if identified.needs else identified
    if not identified[needed].all() or "thin" in CHECK.verdict(analysis).reasons:
        return ""
    return "The model does not rely on this, since the dynamics identify θ."


def explain(model: Model, facts: Ambiguity, verdict: Verdict) -> Words:
    found = facts.identification
    if named := found.parameters:
        words = _in_parameters(model, found, named, verdict)
        _add_what_is_open(model, facts, named, words)
        _add_normalisation(model, facts.normalisation, words)
    else:
        words = table_words(model, found, verdict["thin"])
    words.details["local"] = facts.locality is not None
    if facts.locality is not None:
        words.notes.append("Behaviour is not linear in θ, so this verdict is local: it holds at the stated values.")
    if model.parts:
        words.notes.append(f"This includes behaviour in {listing(model.parts)}.")
    elif environments := model.problem.environments:
        words.notes.append(
            f"This takes behaviour in {listing(environments)} as observed, though the spec holds none of it. "
            "It holds only for an estimate that was fitted there too."
        )
    if verdict["too few moves to tell"] and not verdict.failed:
        words.findings.append(_unsettled(named))
        words.summary = sentences("" if len(words.findings) == 1 else words.summary, words.findings[-1].cause)
    elif model.problem.estimated and verdict.passed:
        words.notes.append("This allows for the noise in the estimated transitions.")
    return words


def _in_parameters(model: Model, facts: Identification, named: Parameters, verdict: Verdict) -> Words:
    names, spectrum, found = named.names, named.reachable, named.invisible.all
    rank = len(names) - facts.invisible
    words = Words(
        "",
        f"rank Z = {rank} of {len(names)}{' beyond noise' if facts.free.hidden else ''}",
        parameters.spectrum_details(names, spectrum, found) | {"rank": rank},
        listings=[parameters.identified_listing("Identified by behaviour", names, found)],
        charts=parameters.spectrum_charts("Z", names, spectrum, found),
    )
    words.details["free_dimensions"] = facts.free.dimensions
    words.details["potentials"] = [ByState(model.space, each.potential) for each in named.directions]
    unidentified = listing(chosen(names, found.unidentified))
    if verdict.failed:
        more_would_help = facts.free.hidden or any(each.out_of_reach for each in named.directions)
        words.summary = f"{'These data cannot' if more_would_help else 'No behaviour can'} identify {unidentified}."
        return words
    if verdict["only the level is free"]:
        words.summary = f"Only the level of the reward is free, which moves {unidentified}."
        words.formal += "; a constant is free"
    else:
        words.formal += f", margin {number(spectrum.margin, 2)}"
    if verdict["rests on unobserved pairs"]:
        finding = _unobserved(model, named)
        words.summary = sentences(words.summary, finding.cause)
        rank_there = "unknown" if isinstance(named.covered, Unknown) else named.covered.rank
        words.formal += f"; {rank_there} on the covered pairs"
        words.findings.append(finding)
    if verdict["thin"]:
        margin = number(spectrum.values[spectrum.rank - 1], 2)
        words.summary = sentences(words.summary, f"Behaviour identifies θ by a thin margin of {margin}.")
        words.findings.append(
            parameters.thin_finding(
                model, names, spectrum, "is nearly pure shaping", facts.weakness.printed, named.penalised
            )
        )
    words.summary = words.summary or f"Behaviour identifies {parameters.all_parameters(names)}."
    return words


def _unobserved(model: Model, named: Parameters) -> Finding:
    covered, rank = named.covered, named.reachable.rank
    if isinstance(covered, Unknown):
        rests = "θ may rest"
        witness = f"Z has rank {rank} on all that the covered pairs lead to. On those pairs alone, {covered.reason}."
    else:
        resting = chosen(named.names, covered.reduced().unidentified & ~named.invisible.all.unidentified) or ["θ"]
        rests = f"{listing(resting)} rests"
        witness = f"Z has rank {covered.rank} on the covered pairs, and {rank} on all that they lead to."
    return Finding(
        f"The identification of {rests} on states or actions never observed.",
        witness,
        "Cover more pairs, or state that the estimate relies on the features being right where nothing was seen.",
        ("covered",) if model.evidence.stated_cover is not None else (),
    )


def _add_what_is_open(model: Model, facts: Ambiguity, named: Parameters, words: Words) -> None:
    names, ranges, locality = named.names, facts.ranges, facts.locality
    words.details["ranges"] = (
        ranges if isinstance(ranges, Unknown) else {key: ends(each) for key, each in ranges.items()}
    )
    words.details["least_repairs"] = [[names[k] for k in each] for each in facts.repairs]
    if not named.directions:
        return
    if isinstance(locality, Unknown):
        locality = Locality(named.invisible.all.unidentified, [])
    elif locality:
        words.details["unidentified_nearby"] = chosen(names, locality.open_nearby)
    words.findings[:0] = direction_findings(model, named, locality)
    words.notes.append(parameters.still_identified(names, facts.combinations))
    if isinstance(ranges, Unknown):
        words.notes.append(f"The bounds give no ranges: {ranges.reason}.")
    elif bounded := [name for name, each in ranges.items() if each.is_a_range]:
        texts = (f"{name} is {range_text(ranges[name])}" for name in bounded)
        words.notes.append(f"Within the bounds, {listing(texts, len(bounded), TERMS)}.")
    if len(named.directions) < len(names):
        if len(facts.repairs) > 1:
            words.notes.append(f"It is enough to know {any_of(names, facts.repairs)}.")
        words.notes.append(THE_DIFFERENCE)


def _add_normalisation(model: Model, found: Normalisation | Unknown | None, words: Words) -> None:
    if found is None:
        return
    if isinstance(found, Unknown):
        words.details["restricting_normalisations"] = found
        words.findings.append(Finding(f"Whether the normalisation restricts behaviour is undecided: {found.reason}."))
        return
    words.details["restricting_normalisations"] = found.restricting
    if len(found.restricted):
        words.findings.append(restricting_finding(model, found))
        words.summary = sentences(words.summary, words.findings[-1].cause)
        return
    note = f"Normalising {listing(found.values)} restricts no behaviour"
    if moved := chosen(named_features(model).names, found.moved):
        note += f", but {listing(moved)} would change with another choice"
    words.notes.append(f"{note}.")


def _unsettled(named: Parameters | None) -> Finding:
    what = "part of the reward"
    if named:
        loadings = np.abs(named.invisible.unsettled) * named.reachable.size[:, None]
        what = listing(chosen(named.names, (loadings >= _LEADS * loadings.max(axis=0)).any(axis=1)))
    return Finding(
        f"Too few pairs repeat in the data to tell {what} from shaping.",
        "Noise in estimated transitions can make any direction look visible.",
        f"To settle it, {MORE_MOVES}.",
        ("transitions",),
    )


CHECK = Check("shaping", ambiguity, judge, explain, excuse)
