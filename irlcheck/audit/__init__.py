"""Running the checks on one model, and excusing those that the gate does not rely on."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from irlcheck.analysis import Analysis
from irlcheck.analysis.foresight import with_foresight
from irlcheck.analysis.segments import segment_analyses
from irlcheck.audit.causes import said_once
from irlcheck.audit.claims import what_can_be_reported
from irlcheck.audit.premises import with_premises_checked
from irlcheck.catalog import METHODS
from irlcheck.checks import CHECKS, discount, method
from irlcheck.model import Model
from irlcheck.report import Finding, Report, Result, Status, Words, worst
from irlcheck.unknown import Unknown
from irlcheck.verdict import Check
from irlcheck.wording.statement import statement
from irlcheck.wording.summary import describe

_SURVEY_HEADINGS = ("Result", "Its objective controls", "Conditions here", "Its reward means")
_CONCERNS = (Status.WARN, Status.FAIL)
_FOR_EACH_SEGMENT = ("rank", "span", "compare")


def audit(
    model: Model, selected: Collection[str], ignored: Collection[str], progress: Callable[[str], None] | None
) -> Report:
    """Run every check, or only the `selected` ones, which nothing excuses."""
    analysis = Analysis(model).attempt(with_foresight)
    reasons = {} if selected else model.gate.ignore | dict.fromkeys(ignored, "it was asked for in this run")
    results = []
    for check in _to_run(model, selected):
        if progress:
            progress(check.name)
        if isinstance(analysis, Unknown):
            result = check.without_facts(analysis)
        else:
            result = _result(check, analysis, excusable=not selected and check.name not in reasons)
            result = with_premises_checked(result, check, analysis, model.gate.ignore.keys() | ignored)
        if check.name in reasons and result.status in _CONCERNS:
            result = _excused(result, f"Ignored: {reasons[check.name].rstrip('.')}.")
        results.append(result)
    report = replace(_empty_report(model), results=said_once(results, reasons), by_name=bool(selected))
    if not isinstance(analysis, Unknown):
        if not selected:
            report.claims, report.assumptions = what_can_be_reported(analysis, results)
        analysis.found.clear()  # facts refer back to it, so their arrays would wait for the garbage collector
    return report


def _to_run(model: Model, selected: Collection[str]) -> list[Check[Any]]:
    if selected:
        return [check for check in CHECKS if check.name in selected]
    return [check for check in CHECKS if check is not discount.CHECK or discount.is_in_question(model)]


def _result(check: Check[Any], analysis: Analysis, excusable: bool) -> Result:
    """On the model and, if it reads what they recover, on each of its segments."""
    result = _own_result(check, analysis, excusable)
    if not analysis.model.segments or check.name not in _FOR_EACH_SEGMENT:
        return result
    segments = {name: _own_result(check, each, excusable) for name, each in segment_analyses(analysis).items()}
    details = {"segments": {name: {"status": each.status.value, **each.details} for name, each in segments.items()}}
    status = worst([result.status, *(each.status for each in segments.values())])
    named = {name: each for name, each in segments.items() if each.status == status}
    if result.status != status:
        first = next(iter(named.values()))
        summaries = [f"In segment {name}: {each.summary}" for name, each in named.items()]
        summary = f"In every segment: {first.summary}" if status == Status.PASS else " ".join(summaries)
        result = replace(first, summary=summary, findings=result.findings)
    findings = [
        _in_segment(name, finding)
        for name, each in segments.items()
        if each.status in _CONCERNS
        for finding in each.findings
        if finding not in result.findings
    ]
    return replace(result, findings=result.findings + findings, details=result.details | details)


def _in_segment(name: str, finding: Finding) -> Finding:
    return finding._replace(cause=f"Segment {name}: {finding.cause}", key=("segments", name, *finding.key))


def _own_result(check: Check[Any], analysis: Analysis, excusable: bool) -> Result:
    result = check.result(analysis)
    if not excusable or result.status not in _CONCERNS:
        return result
    excuse = check.excuse(analysis)
    if isinstance(excuse, Unknown):
        summary = f"{result.summary} Whether the model relies on this could not be decided: {excuse.reason}."
        return replace(result, status=Status.WARN, summary=summary, undecided=excuse.reason)
    return _excused(result, excuse) if excuse else result


def _excused(result: Result, excuse: str) -> Result:
    return replace(result, status=Status.INFO, summary=f"{result.summary} {excuse}")


def survey(model: Model | None) -> Report:
    """What each estimator can claim and, given a model, whether its conditions hold there."""
    report = _empty_report(model) if model else Report("Identification boundaries")
    analysis = Analysis(model).attempt(with_foresight) if model else None
    for name, about in METHODS.items():
        status, words = Status.INFO, Words(about.means)
        if isinstance(analysis, Unknown):
            status, words = Status.WARN, Words(f"Could not be decided: {analysis.reason}.")
        elif analysis:
            facts = method.conditions_of(analysis, name)
            verdict = method.judge(facts, analysis.model.gate)
            status, words = verdict.status, method.explain(analysis.model, facts, verdict)
        words.details = {"method": name, "controls": about.controls, "means": about.means} | words.details
        report.results.append(Result.of(name, status, words, about.controls, about.means))
    return replace(report, advisory=True, headings=_SURVEY_HEADINGS)


def _empty_report(model: Model) -> Report:
    return Report(model.name, model.path, describe(model), lines=model.lines, statement=statement(model))
