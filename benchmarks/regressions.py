"""This code beside the released version, each in processes of its own."""

import csv
import sys
from functools import partial

import growth
import numpy as np
import peer
import released
from timing import command, header, in_turns, interleaved, row

import irlcheck


def rank(_folder, states):
    features = peer.whole_features(states, np.float64, deficient=True)
    return partial(peer.our_rank, features, 31)


def panel(order, quoting=csv.QUOTE_MINIMAL):
    def prepare(folder, rows):
        spec = growth.write_panel(folder, order, rows, quoting)

        def job():
            assert irlcheck.load(spec).counts.sum() == rows

        return job

    return prepare


CASES = {
    "`rank` of 32 features": (rank, 250_000),
    **{name: (prepare, 10 * states) for name, prepare, states in growth.CASES if name != "`--format latex`"},
    "sorted panel": (panel("sorted"), 5_000_000),
    "shuffled panel": (panel("shuffled"), 5_000_000),
    "quoted panel": (panel("sorted", csv.QUOTE_NONNUMERIC), 5_000_000),
}


def case(folder, name):
    prepare, size = CASES[name]
    return prepare(folder, size)


def in_process(_folder, spec):
    def job():
        assert irlcheck.check(spec).ok

    return job


def report(work, size, now, before):
    row(work, f"{size:,}", now, before, f"{now / before:.2f}×")


def main():
    header("Work", "States or rows", "Now (s)", "Released (s)", "Ratio")
    bus = released.tree() / "sample_models" / "bus_engine.yaml"
    both = {}, released.settings()
    for check in ("rank", "rank --strict", "check", "check --strict"):
        expect = "2 of 2" if "rank" in check else "4 passed"
        run = partial(command, sys.executable, "-P", "-m", "irlcheck", *check.split(), bus, expect=expect)
        report(f"`irlcheck {check}`, bus model", 90, *interleaved(*(run(settings=each) for each in both), repeats=7))
    report("`irlcheck.check`, bus model", 90, *in_turns(both, in_process, str(bus)))
    for name, (_, size) in CASES.items():
        report(name, size, *in_turns(both, case, name))
