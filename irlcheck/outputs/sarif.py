"""SARIF 2.1.0, for code scanning."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from irlcheck.catalog import CHECKS
from irlcheck.outputs.annotations import Annotation, annotations, relative
from irlcheck.report import Report, plain_data
from irlcheck.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(reports: Sequence[Report]) -> str:
    rules = {"input": ("Can the model be read?", "A model that cannot be read is not checked.")}
    rules |= {result.id: (result.question, result.why) for report in reports for result in report}
    descriptors = [
        {
            "id": rule,
            "shortDescription": {"text": question},
            "fullDescription": {"text": f"{question} {why}"},
            "help": {"text": CHECKS[rule].formula if rule in CHECKS else why},
        }
        for rule, (question, why) in rules.items()
    ]
    run = {
        "tool": {"driver": {"name": "irlcheck", "version": __version__, "rules": descriptors}},
        "results": [_result(note, list(rules).index(note.rule)) for report in reports for note in annotations(report)],
        "properties": {"models": [_claims(report) for report in reports if report.claims]},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _claims(report: Report) -> dict[str, Any]:
    """As a property of the run: a result would open an alert on a sound model."""
    claims = plain_data([claim._asdict() for claim in report.claims])
    return {"path": relative(report.path), "claims": claims, "assumptions": report.assumptions}


def _result(note: Annotation, rule_index: int) -> dict[str, Any]:
    # SARIF 2.1.0, sections 3.11.5 and 3.11.6: braces make a placeholder, and square brackets can make a link.
    text = re.sub(r"[\[\]]", r"\\\g<0>", note.message) if "](" in note.message else note.message
    text = text.replace("{", "{{").replace("}", "}}")
    file = note.file or "."  # code scanning refuses a result without a place, such as a mistake in the command
    uri = Path(file).as_uri() if Path(file).is_absolute() else quote(os.fsencode(file))
    return {
        "ruleId": note.rule,
        "ruleIndex": rule_index,
        "level": note.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": note.line}}}],
    }
