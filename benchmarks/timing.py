"""Timing in this process and in fresh ones, and the rows of the results table."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from shutil import which
from statistics import median
from time import perf_counter, sleep

ROOT = Path(__file__).parent.parent
IRLCHECK = which("irlcheck", path=Path(sys.executable).parent) or "irlcheck"
PAUSE = 0.2  # seconds, which let the last job's BLAS threads stop spinning
TURN = 0.1  # seconds for which a short job is repeated
ALL_TURNS = 4  # seconds, after which no further round of turns starts
FEWEST_TURNS = 3


def interleaved(*jobs, repeats=5):
    """The median seconds of each job. They take turns, so that the machine's noise falls on all alike."""
    times = [[] for _ in jobs]
    for _ in range(repeats):
        for job, record in zip(jobs, times, strict=True):
            sleep(PAUSE)
            start = perf_counter()
            job()
            record.append(perf_counter() - start)
    return [median(record) for record in times]


def _environment(settings):
    """This process's variables, changed by `settings`, in which None removes one."""
    return {name: value for name, value in (os.environ | (settings or {})).items() if value is not None}


def command(*arguments, expect, code=0, settings=None):
    """A job that runs a process and checks its answer."""

    def job():
        done = subprocess.run(
            list(map(str, arguments)), capture_output=True, text=True, check=False, env=_environment(settings)
        )
        assert done.returncode == code and expect in done.stdout, done.stdout + done.stderr

    return job


def _python(function, code, settings):
    """How to start a process that runs `code`, in which {} stands for `function`."""
    module = Path(sys.modules[function.__module__].__file__).stem
    code = f"import json, timing, {module}; " + code.replace("{}", f"{module}.{function.__name__}", 1)
    return {"args": [sys.executable, "-c", code], "cwd": Path(__file__).parent, "env": _environment(settings)}


def isolated(function, *arguments, settings=None):
    """Call `function` in a fresh process. Returns its result and the process's peak memory in GiB."""
    code = f"print(json.dumps([{{}}(*{arguments!r}), timing.peak()]))"
    return json.loads(subprocess.check_output(**_python(function, code, settings)).splitlines()[-1])


def in_turns(variants, prepare, *arguments):
    """The median seconds of the job that `prepare(folder, *arguments)` makes, under each of these `settings`.

    Each has one fresh process, which waits while the others take their turns.
    """
    code = f"timing.serve({{}}, *{arguments!r})"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with ExitStack() as stack:
        workers = [stack.enter_context(subprocess.Popen(**_python(prepare, code, each), **pipes)) for each in variants]
        for worker in workers:
            assert worker.stdout.readline(), "the job could not be prepared"
        times, start = [], perf_counter()
        while len(times) < FEWEST_TURNS or perf_counter() - start < ALL_TURNS:
            times.append([_turn(worker) for worker in workers])
    return [median(record) for record in zip(*times, strict=True)]


def _turn(worker):
    sleep(PAUSE)
    worker.stdin.write(b"\n")
    return float(worker.stdout.readline())


def serve(prepare, *arguments):
    """Take a turn for each line of standard input, and print the mean seconds of the job in it."""
    with tempfile.TemporaryDirectory() as folder:
        job = prepare(Path(folder), *arguments)
        job()  # imports what it needs
        print("ready", flush=True)
        for _ in sys.stdin:
            runs, start = 0, perf_counter()
            while (seconds := perf_counter() - start) < TURN or not runs:
                job()
                runs += 1
            print(seconds / runs, flush=True)


def peak():
    """This process's peak memory in GiB. Linux's `ru_maxrss` would inherit that of the parent."""
    status = Path(f"/proc/{os.getpid()}/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**20
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
