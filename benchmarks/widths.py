"""Growth in what is not the number of states: reward maps, features, rows of a covariance, and scenarios.

Times are CPU seconds, so run it with one BLAS thread (OPENBLAS_NUM_THREADS=1).
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
from shapes import chain, random_graph, shaped
from timing import header, row

import irlcheck
from irlcheck.outputs.json import render

STATES = 2000


def seconds(job, repeats=2):
    """The least CPU time, and the last result."""
    times = []
    for _ in range(repeats):
        start = process_time()
        result = job()
        times.append(process_time() - start)
    return min(times), result


def panel(spec, reward, rows):
    """Choices under the reward's logit policy, in states drawn evenly."""
    random, value = np.random.default_rng(2), np.zeros(len(reward))
    for _ in range(400):
        q = reward + shaped(spec, value) + value[:, None]
        value = np.logaddexp.reduce(q, axis=1)
    state = random.integers(len(reward), size=rows)
    return {"state": state, "action": (q[state] + random.gumbel(size=(rows, 4))).argmax(axis=1)}


def comparing(maps, noise, rows):
    """Each map is one reward, with shaping and noise of its own."""
    spec, random = random_graph(STATES, 0.95), np.random.default_rng(1)
    reward = random.normal(size=(STATES, 4))
    rewards = {
        f"run_{n}": reward + shaped(spec, random.normal(size=STATES)) + noise * random.normal(size=reward.shape)
        for n in range(maps)
    }
    data = {"data": panel(spec, reward, rows)} if rows else {}
    return lambda: irlcheck.check(
        irlcheck.Model.from_arrays(**spec, **data, recovered={"rewards": rewards}), ["compare"]
    )


def maps():
    header("`compare`", "Result", "20 maps (s)", "200 maps (s)", "Ratio", "Ratio of the JSON's size")
    cases = [
        ("maps that agree", 0, 0, "pass"),
        ("maps that differ a little", 1e-3, 0, "warn"),
        ("unrelated maps", 10, 0, "fail"),
        ("maps that differ a little, with a panel", 0.05, 100_000, "pass"),
        ("unrelated maps, with a panel", 10, 100_000, "fail"),
    ]
    for name, noise, rows, status in cases:
        (few, small), (many, large) = (seconds(comparing(count, noise, rows)) for count in (20, 200))
        assert small.status == large.status == status, large
        row(name, status, few, many, f"{many / few:.1f}×", f"{len(render([large])) / len(render([small])):.1f}×")


def by_wear_and_action(count):
    """On a chain of 1,000 states: an indicator for each action in each band of states."""
    states = 1000
    return chain(states, 0.95), (np.arange(states) * (count // 4) // states)[:, None] * 4 + np.arange(4)


def at_random(count):
    """On a random graph: each indicator marks a random set of pairs, so that no two stand apart."""
    return random_graph(STATES, 0.95), np.random.default_rng(1).permutation(4 * STATES).reshape(STATES, 4) % count


def indicators(layout, count, rows=0):
    spec, marked_by = layout(count)
    reward = np.random.default_rng(1).normal(size=count)[marked_by]
    data = {"data": panel(spec, reward, rows)} if rows else {}
    taxes = {"grant": {"reward_shift": {0: 1}}, "tax": {"reward_scale": {0: 1.2}}}
    features = np.eye(count)[marked_by]
    return spec | data | {"features": features, "recovered": {"reward": reward}, "counterfactuals": taxes}


def checking(spec, checks):
    return lambda: irlcheck.check(irlcheck.Model.from_arrays(**spec), checks)


def features(layouts=(by_wear_and_action, at_random), rows=0):
    header("Indicator features" + (", with a panel" if rows else ""), "Command", "200 (s)", "2,000 (s)", "Ratio")
    for layout in layouts:
        for command, checks in (("check", None), ("counterfactual", ["counterfactual"])):
            few, small = seconds(checking(indicators(layout, 200, rows), checks))
            many, large = seconds(checking(indicators(layout, 2000, rows), checks), 1)
            for report in (small, large):  # the features span a constant, which only the tax reveals
                scenarios = report["counterfactual"].details["scenarios"]
                assert [each["identified"] for each in scenarios.values()] == [True, False], report
            row(layout.__name__.replace("_", " "), f"`{command}`", few, many, f"{many / few:.1f}×")


def features_with_a_panel():
    features([by_wear_and_action], rows=200_000)


def covariance(rows=4000):
    random = np.random.default_rng(0)
    features = random.normal(size=(rows, 2, 8))
    loadings = random.normal(size=(rows, 50)) / 100
    matrix = loadings @ loadings.T + np.eye(rows) / 100
    errors = loadings @ random.normal(size=50) + random.normal(size=rows) / 10
    contrasts = (features - features[:, :1]) @ np.ones(8) + np.outer(errors, [0, 1])
    recovered = {"contrasts": contrasts, "covariance": matrix}
    spec = {"states": rows, "actions": 2, "anchor": 0, "features": features, "recovered": recovered}
    ours, report = seconds(checking(spec, ["span"]), 3)
    assert report.status == "pass" and report["span"].details["degrees_of_freedom"] == rows - 8, report

    from scipy.linalg import cholesky

    alone = min(seconds(lambda factorise=each: factorise(matrix), 3)[0] for each in (np.linalg.cholesky, cholesky))
    header("`covariance`", "`span` (s)", "One Cholesky factorisation (s)", "Ratio")
    row(f"{rows:,} rows", ours, alone, f"{ours / alone:.1f}×")


_MEASURED_RUN = """
import atexit, runpy, sys, time, timing
atexit.register(lambda: print(time.process_time(), timing.peak() * 1024, file=sys.stderr))
runpy.run_module("irlcheck", run_name="__main__")
"""


def scenarios(count=200, states=STATES):
    """The whole command, in a process of its own."""
    taxes = {f"tax_{n}": {"reward_scale": {0: 1.1 + n / 100}} for n in range(count)}
    reward = np.random.default_rng(0).normal(size=(states, 4))
    model = irlcheck.Model.from_arrays(
        **random_graph(states, 0.95), recovered={"reward": reward}, counterfactuals=taxes
    )
    with tempfile.TemporaryDirectory() as folder:
        spec, output = Path(folder, "model.yaml"), Path(folder, "report.json")
        model.save(spec)
        command = [sys.executable, "-c", _MEASURED_RUN, "counterfactual", spec, "--format", "json"]
        with output.open("w") as stream:
            done = subprocess.run(
                command, stdout=stream, stderr=subprocess.PIPE, cwd=Path(__file__).parent, check=False
            )
        found = json.loads(output.read_text())["models"][0]["checks"][0]["details"]["scenarios"]
        assert done.returncode == 1 and all(len(found[name]["witness"]["second"]) == states for name in taxes)
        header("Failing scenarios as JSON", "Time (s)", "Memory (MiB)", "JSON (MB)")
        row(f"{count}, on {states:,} states", *map(float, done.stderr.split()[-2:]), output.stat().st_size / 1e6)


def main():
    maps()
    features()
    covariance()
    scenarios()
