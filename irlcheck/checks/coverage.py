"""Do the data support the model?"""

import numpy as np

from irlcheck.analysis.samples.panel import Coverage, coverage
from irlcheck.arrays import Array
from irlcheck.model import Model
from irlcheck.model.evidence import Panel
from irlcheck.model.gate import Gate
from irlcheck.report import Finding, Words
from irlcheck.verdict import Check, Verdict
from irlcheck.wording.phrases import count, listing
from irlcheck.wording.states import pair_chart, state_list


def judge(facts: Coverage, gate: Gate) -> Verdict:
    return Verdict(
        fail_if={
            "impossible moves": len(facts.impossible) > 0,
            "unavailable actions": len(facts.unavailable) > 0,
            "unreached states": len(facts.unreached) > 0,
        },
        warn_if={"unvisited successors": len(facts.unvisited_successors) > 0},
    )


def explain(model: Model, facts: Coverage, verdict: Verdict) -> Words:
    observations = count(len(facts.panel.pair), "observation")
    live_states = count(int((~model.problem.terminal).sum()), "state")
    impossible = len(facts.impossible) + len(facts.unavailable) + len(facts.unreached)
    findings = _findings(model, facts, verdict)
    return Words(
        " ".join(finding.cause for finding in findings) or f"Nothing in the {observations} contradicts the model.",
        f"{observations}, {impossible:,} impossible; {facts.visited:,} of {live_states} visited",
        {
            "observations": len(facts.panel.pair),
            "moves": facts.moves,
            "states_visited": facts.visited,
            "states_with_all_actions": facts.visited - len(facts.partly_seen),
            "impossible_transitions": len(facts.impossible),
            "unavailable_actions": len(facts.unavailable),
            "unreached_choices": len(facts.unreached),
            "unvisited_successors": len(facts.unvisited_successors),
        },
        findings,
        _notes(model, facts),
        charts=[pair_chart("Observations", model.space, model.counts, model.problem.available, "amount")],
    )


def _findings(model: Model, facts: Coverage, verdict: Verdict) -> list[Finding]:
    findings = []
    if verdict["impossible moves"]:
        cause = f"The data hold {count(len(facts.impossible), 'move')} to which the spec gives probability 0."
        fix = "Correct those rows or how states are coded, or give the moves a positive probability."
        findings.append(Finding(cause, _cite(model, facts.panel, facts.impossible, moves=True), fix, ("transitions",)))
    if verdict["unavailable actions"]:
        cause = f"The data hold {count(len(facts.unavailable), 'choice')} of an unavailable action."
        fix = "Correct those rows, or make the action available there."
        findings.append(Finding(cause, _cite(model, facts.panel, facts.unavailable, moves=False), fix, ("available",)))
    if verdict["unreached states"]:
        cause = f"The data hold {count(len(facts.unreached), 'choice')} in states that `initial` does not lead to."
        fix = "Correct those rows, or add to `initial` the states in which those episodes start."
        findings.append(Finding(cause, _cite(model, facts.panel, facts.unreached, moves=False), fix, ("initial",)))
    if verdict["unvisited successors"]:
        beyond = facts.unvisited_successors
        cause = f"The visited states lead to {count(len(beyond), 'state')} in which no choice is ever seen."
        assumed = "the features" if model.features else "assumption"
        fix = f"{_how_to_visit(model)}, or `ignore` this check to accept that values there rest on {assumed}."
        findings.append(Finding(cause, f"Never visited: {state_list(model.space.states, beyond)}.", fix))
    return findings


def _how_to_visit(model: Model) -> str:
    periods = model.space.periods
    last = int(np.flatnonzero(model.space.by_period(model.counts).any(axis=(1, 2)))[-1])
    if periods is not None and last < len(periods) - 1:
        return f"Observe choices after period {periods[last]}, where the panel ends"
    return "Coarsen or cap the state space"


def _notes(model: Model, facts: Coverage) -> list[str]:
    notes = []
    if len(facts.partly_seen) and facts.visited < len(facts.panel.pair):  # of course, if no state is seen twice
        notes.append(f"Some action is never seen in {state_list(model.space.states, facts.partly_seen)}.")
    if unused := facts.panel.unused:
        notes.append(f"Left out: {count(unused, 'row')} without a state or an action, or in a terminal state.")
    if model.problem.discount == 0 and model.problem.transitions is None:
        return notes
    if not facts.moves:
        notes.append("No move was checked: that needs `next_state`, or `id` and `period` with periods that step by 1.")
    elif model.problem.transitions is None:
        notes.append("No move was checked: that needs `transitions`.")
    return notes


def _cite(model: Model, panel: Panel, rows: Array, moves: bool) -> str:
    def cite(at: int) -> str:
        target = f", to state {model.space.states[int(panel.successor[at])]}" if moves else ""
        return f"row {panel.row[at]} ({model.space.describe(panel.pair[at])}{target})"

    return f"See {listing(map(cite, rows), len(rows), most=3)}."


CHECK = Check("coverage", coverage, judge, explain)
