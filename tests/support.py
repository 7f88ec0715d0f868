"""Running the command line, and reading what it reports."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from irlcheck.analysis import Analysis, behaviour
from irlcheck.cli.commands import app

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_models"


def run(*arguments, columns=200):
    return CliRunner().invoke(app, list(map(str, arguments)), env={"COLUMNS": str(columns)}, catch_exceptions=False)


def run_json(*arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    done = run(*arguments, "--format", "json")
    return done.exit_code, json.loads(done.stdout, parse_constant=refuse)


def problems(path="model.yaml"):
    """The located errors of a model that must be refused with exit code 2."""
    code, report = run_json("check", path)
    assert (code, report["status"]) == (2, "error")
    return [(error["file"], error["line"], error["message"]) for error in report["models"][0]["errors"]]


def process(*arguments, **options):
    command = [sys.executable, "-m", "irlcheck", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=120, **options)


def table(by_state):
    """A report's state → action → value as rows."""
    return [list(row.values()) for row in by_state.values()]


def solver_of(model):
    return behaviour.solver(Analysis(model))
