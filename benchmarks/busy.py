"""Small models while other processes keep the cores busy, beside the same on one BLAS thread."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

import growth
import peer
from timing import IRLCHECK, command, header, in_turns, interleaved, row

import irlcheck
from irlcheck.engine.threads import CORES

DEFAULT = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"))
ONE_THREAD = dict.fromkeys(DEFAULT, "1")


@contextmanager
def busy_cores():
    with ExitStack() as stack:
        for _ in range(2 * CORES):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.kill)
        yield


def audit(_folder, states):
    model = irlcheck.Model.from_arrays(**growth.faulty(states))

    def job():
        assert irlcheck.check(model)["shaping"].status == "fail"

    return job


def main():
    header("Work, on busy cores", "Time (s)", "On one BLAS thread (s)", "Ratio")
    with busy_cores():
        run = partial(command, IRLCHECK, "check", peer.BUS, expect="4 passed")
        usual, one = interleaved(run(settings=DEFAULT), run(settings=ONE_THREAD), repeats=7)
        row("`irlcheck check`, bus model", usual, one, f"{usual / one:.2f}×")
        for states in (150, 400, 1500):
            usual, one = in_turns((DEFAULT, ONE_THREAD), audit, states)
            row(f"`irlcheck.check`, {states:,} states", usual, one, f"{usual / one:.2f}×")
