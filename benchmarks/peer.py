"""irlcheck beside EconIRL 0.1.1, on the same arrays."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import IRLCHECK, ROOT, command, header, interleaved, row

import irlcheck

BUS = ROOT / "sample_models" / "bus_engine.yaml"
PEER_SCRIPT = """
import numpy as np
from econirl.preprocessing.diagnostics import feature_diagnostics
features = np.zeros((90, 2, 2))
features[:, 0, 0], features[:, 1, 1] = -0.001 * np.arange(90), -1
print("rank", feature_diagnostics(features)["contrast_rank"])
"""
LIBRARIES = "import click, rich.table, yaml, numpy, scipy.sparse.csgraph; print('done')"


def report(work, ours, theirs, goal, repeats=5):
    mine, peer = interleaved(ours, theirs, repeats=repeats)
    row(work, mine, peer, f"{peer / mine:.1f}×", f"{goal}×")


def whole_features(states, dtype, deficient):
    features = np.random.default_rng(0).integers(-999, 999, (states, 4, 32)).astype(dtype)
    if deficient:
        features[:, :, 31] = features[:, :, 3] - 2 * features[:, :, 7]
    return features


def our_rank(features, expected):
    result = irlcheck.check(irlcheck.Model.from_arrays(features=features), ["rank"])["rank"]
    assert result.details["rank"] == expected


def rank(dtype, deficient):
    from econirl.preprocessing.diagnostics import feature_diagnostics

    features = whole_features(250_000, dtype, deficient)
    ours = partial(our_rank, features, 32 - deficient)

    def theirs():
        assert feature_diagnostics(features)["contrast_rank"] == 32 - deficient

    report(f"`rank`, {dtype.__name__}, {'deficient' if deficient else 'full rank'}", ours, theirs, 20, 9)


def compare(successors, equivalent):
    from econirl.inference.reward_comparison import detect_reward_shaping

    random, moves = np.random.default_rng(0), np.zeros((4, 2500, 2500), dtype=np.float32)
    targets = random.random(moves.shape).argsort(axis=2)[:, :, :successors]
    np.put_along_axis(moves, targets, random.dirichlet(np.ones(successors), (4, 2500)), axis=2)
    first, potential = random.normal(size=(2500, 4)), np.append(0, random.normal(size=2499))
    second = (
        first + 0.95 * (moves @ potential).T - potential[:, None] + (not equivalent) * random.normal(size=(2500, 4))
    )

    def ours():
        model = irlcheck.Model.from_arrays(transitions=moves, discount=0.95)
        assert irlcheck.compare(model, first, second).ok == equivalent

    def theirs():
        assert detect_reward_shaping(first, second, 0.95, moves)["is_shaping"] == equivalent

    work = f"`compare`, {successors:,} successors, {'equivalent' if equivalent else 'different'}"
    report(work, ours, theirs, 10 if successors == 2500 else 50, 3)


def main():
    header("Work", "irlcheck (s)", "EconIRL (s)", "Faster by", "Goal")
    for dtype in (np.float64, np.float32):
        for deficient in (False, True):
            rank(dtype, deficient)
    for case in ((5, True), (5, False), (2500, True), (2500, False)):
        compare(*case)
    script, ours = command(sys.executable, "-c", PEER_SCRIPT, expect="rank 2"), partial(command, IRLCHECK)
    report("`irlcheck rank`, bus model", ours("rank", BUS, expect="rank X = 2 of 2"), script, 10, 11)
    report("`irlcheck check`, bus model", ours("check", BUS, expect="4 passed"), script, 5, 11)


def start_up():
    header("Work", "Time (s)", "Baseline (s)", "Ratio", "Goal")
    one = command(IRLCHECK, "check", BUS, expect="4 passed")
    mine, base = interleaved(one, command(sys.executable, "-c", LIBRARIES, expect="done"), repeats=11)
    row("`irlcheck check` against importing its libraries", mine, base, f"{mine / base:.2f}×", "≤ 1.5×")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bus_contrasts.csv").write_bytes(BUS.with_name("bus_contrasts.csv").read_bytes())
        for n in range(200):
            Path(folder, f"bus_{n}.yaml").write_bytes(BUS.read_bytes().replace(b"0.9999", b"0.%d" % (9999 - n)))
        many, base = interleaved(command(IRLCHECK, "check", folder, expect="200 passed"), one, repeats=3)
    row("200 bus models against one", many, base, f"{many / base:.1f}×", "≤ 10×")
