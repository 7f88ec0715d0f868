"""The gate, the helper commands, and how the process treats its streams."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from support import ROOT, SAMPLES, process, run, run_json

import irlcheck
from irlcheck.catalog import CHECKS
from irlcheck.cli.examples import EXAMPLES
from irlcheck.outputs import FORMATS
from irlcheck.outputs.streams import encodable

BUS, ENTRY, GRID = (SAMPLES / f"{name}.yaml" for name in ("bus_engine", "entry_exit", "gridworld_decomposable"))
posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal or signals")


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
@pytest.mark.parametrize("columns", [80, 120])
def test_each_sample_does_what_it_says_and_fits_the_screen(sample, columns, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    done = run("check", sample.name, columns=columns)
    assert done.exit_code == ("Expect: fail" in sample.read_text(encoding="utf-8"))
    assert max(map(len, done.stdout.splitlines())) <= columns and "…" not in done.stdout


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["rank", BUS], 0),
        (["rank", ENTRY], 1),
        (["span", ENTRY], 2),
        (["rank", BUS, "missing.yaml", ENTRY], 2),
        (["method", GRID], 0),
        (["method", GRID, "--strict"], 1),
        (["check", BUS, "--select", "rnak"], 2),
        (["boundaries", BUS], 0),
        (["boundaries"], 0),
    ],
)
def test_exit_codes_do_not_depend_on_the_format(arguments, code, form):
    assert run(*arguments, "--format", form).exit_code == code


def test_ignoring_and_selecting(write):
    path = write(ENTRY.read_text(encoding="utf-8") + "ignore: {rank: known and accepted}")
    code, report = run_json("check", path, "--ignore", "shaping")
    rank = report["models"][0]["checks"][0]
    assert (code, rank["status"], "known and accepted" in rank["summary"]) == (0, "info", True)
    assert [
        run(*a).exit_code for a in (["check", path], ["rank", path], ["check", path, "--select", "rank,state-only"])
    ] == [1] * 3
    assert run("check", write("states: 1\nactions: 1")).exit_code == 2


def test_one_bad_model_does_not_stop_the_others():
    report = run_json("rank", "missing.yaml", BUS, ENTRY)[1]
    assert [model["status"] for model in report["models"]] == ["error", "pass", "fail"]


def test_a_bug_exits_with_three(monkeypatch):
    monkeypatch.setattr("irlcheck.analysis.identifiability.contrasts.analyse", None)
    assert run_json("rank", BUS)[0] == 3


def test_recovered_values_from_the_command_line(write):
    write("mileage,keep\n" + "".join(f"{m},{4 - m / 1000}\n" for m in range(90)), "c.csv")
    theta = run_json("span", BUS, "--contrasts", "c.csv")[1]["models"][0]["checks"][0]["details"]["theta"]
    assert theta == pytest.approx({"operating_cost": 1, "replacement_cost": 4})
    write("mileage,keep,replace\n" + "".join(f"{m},0.5,0.5\n" for m in range(90)), "p.csv")
    assert run_json("span", BUS, "--policy", "p.csv")[1]["models"][0]["checks"][0]["details"]["source"] == "policy"


def test_folders(write):
    write(ENTRY.read_text(encoding="utf-8"), "models/deep/b.yml")
    write("state: 2\nactions: 2\nfeatures: {f: 1}", "models/typo.yaml")
    write("name: ci\nactions: []", "models/workflow.yaml")
    write("states: 2\nactions: 2", "models/.hidden/c.yaml")
    done = run("check", "models")
    assert [line.split()[:2] for line in done.stdout.splitlines()[-2:]] == [
        ["ERROR", str(Path("models/typo.yaml"))],
        ["FAIL", str(Path("models/deep/b.yml"))],
    ]
    assert "2 models" in done.stdout
    Path("empty").mkdir()
    assert run("check", "empty").exit_code == 2


def test_output_is_whole_or_absent_and_never_replaces_input(write, monkeypatch):
    done = run("rank", ENTRY, "--output", "report.json")
    assert "FAIL" in done.stdout and json.loads(Path("report.json").read_text())["status"] == "fail"
    assert run("rank", BUS, "--output", write("mine", "mine.yaml")).exit_code == 2

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", full_disk)
    assert run("rank", BUS, "--output", "report.json").exit_code == 2
    assert json.loads(Path("report.json").read_text())["status"] == "fail"
    assert (sorted(os.listdir()), Path("mine.yaml").read_text()) == (["mine.yaml", "report.json"], "mine")


def test_a_report_may_replace_a_text_file_unless_a_model_reads_it(write):
    write("1 2\n", "f.txt")
    path = write("states: 1\nactions: 2\nfeatures: {f: f.txt}")
    assert [run("rank", path, "--output", name).exit_code for name in ("r.txt", "r.txt", "./f.txt")] == [0, 0, 2]
    assert Path("f.txt").read_text() == "1 2\n"


def test_options_alone_check_this_folder_as_the_hook_needs(write):
    write(GRID.read_bytes(), "models/grid.yaml")
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    command = hook["entry"].split()[1:]
    assert [run(*command, "--select", "method", *options).exit_code for options in ([], ["--strict"])] == [0, 1]


def test_a_recovered_value_needs_a_model():
    assert run("boundaries", "--reward", "r.csv").exit_code == 2


def test_init_passes_and_never_overwrites(write):
    assert (run("init").exit_code, run("check", "model.yaml", "--strict").exit_code) == (0, 0)
    assert (run("init", write("mine", "mine.yaml")).exit_code, Path("mine.yaml").read_text()) == (2, "mine")


@pytest.mark.parametrize("check", CHECKS)
def test_each_explained_example_fails_until_it_is_fixed(write, check):
    example = EXAMPLES[check]
    assert example.spec.splitlines()[-1] in run("explain", check).stdout
    assert irlcheck.check(write(example.spec))[check].status == "fail"
    assert irlcheck.check(write(example.spec.replace(example.old, example.new)))[check].status == "pass"


def test_the_verdict_says_when_a_warning_fails_the_gate():
    lenient, strict = (run("method", GRID, *options).stdout for options in ([], ["--strict"]))
    assert "WARN  method warned\n" in lenient and "FAIL  method warned, and the gate is strict" in strict


def test_rank_imports_no_library_that_it_does_not_use():
    imported = process("rank", BUS, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, text=True).stderr
    names = {line.split("|")[-1].strip() for line in imported.splitlines()}
    assert "numpy" in names and not names & {"scipy", "pandas", "matplotlib", "pyamg", "xml"}


@pytest.mark.parametrize("arguments", [["check", ENTRY], ["--help"], ["explain", "rank"]])
def test_a_console_without_utf8(arguments):
    done = process(*arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.stderr, b"theta" in done.stdout, b"\\u" in done.stdout) == (b"", True, False)


def test_every_symbol_of_the_wording_has_a_spelling_in_ascii():
    text = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "irlcheck" / "wording").glob("*.py"))
    symbols = "".join(sorted(character for character in set(text) if not character.isascii()))
    assert "θ" in symbols and "\\" not in encodable(symbols, "ascii")


@posix
@pytest.mark.parametrize(
    ("arguments", "code"), [(["check", BUS], 0), (["check", ENTRY, "--format", "json"], 1), (["schema"], 0)]
)
def test_a_closed_pipe_keeps_the_exit_code(arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "irlcheck", *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


FAILING_OUTPUT = """
import errno, io, sys, irlcheck.__main__ as cli
class Device(io.RawIOBase):
    def writable(self): return True
    def write(self, data): raise OSError(errno.{0}, "{0}")
sys.stdout = io.TextIOWrapper(io.BufferedWriter(Device()), encoding="utf-8")
cli.main()
"""


@pytest.mark.parametrize(
    ("arguments", "code"), [(["rank", BUS], 0), (["rank", ENTRY, "--format", "json"], 1), (["--help"], 0)]
)
def test_a_full_disk_is_an_error_and_a_pipe_closed_on_windows_is_not(arguments, code):
    def ending(error):
        command = [sys.executable, "-c", FAILING_OUTPUT.format(error), *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stderr

    assert ending("ENOSPC") == (2, "irlcheck: standard output was not written: ENOSPC\n")
    assert ending("EINVAL") == (code, "")


def in_terminal(command, until=None, **variables):
    """What a command writes to a pseudo-terminal. It is interrupted once `until` appears."""
    import pty

    screen, device = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | variables
    child, shown = subprocess.Popen([sys.executable, *command], stdout=device, stderr=device, env=environment), b""
    os.close(device)
    deadline = time.monotonic() + 60
    try:
        while (chunk := os.read(screen, 4096)) and time.monotonic() < deadline:
            shown += chunk
            if until and until in shown:
                child.send_signal(signal.SIGINT)
                until = None
    except OSError:  # the child has closed the terminal
        pass
    os.close(screen)
    return child.wait(60), shown


@posix
def test_colour_only_where_it_is_wanted():
    command = ["-m", "irlcheck", "rank", BUS]
    assert b"\x1b[" in in_terminal(command)[1]
    assert b"\x1b[" not in in_terminal(command, NO_COLOR="1")[1] + process("rank", BUS).stdout


SLOW = """
import signal, time, irlcheck.analysis.identifiability.contrasts as contrasts, irlcheck.__main__ as cli
signal.signal(signal.SIGINT, signal.default_int_handler)
analyse = contrasts.analyse
contrasts.analyse = lambda *arguments, **options: time.sleep({}) or analyse(*arguments, **options)
cli.main()
"""


@posix
def test_progress_shows_in_a_terminal_only_and_ctrl_c_is_quiet():
    code, shown = in_terminal(["-c", SLOW.format(50), "rank", BUS], until=b"rank (")
    assert (code, b"rank (" in shown, b"Traceback" in shown) == (130, True, False)
    assert subprocess.run([sys.executable, "-c", SLOW.format(1.3), "rank", BUS], capture_output=True).stderr == b""


@pytest.mark.parametrize("option", ["--output", "--format", "--reward"])
def test_a_repeated_option_is_refused(option, tmp_path):
    done = run("check", BUS, option, tmp_path / "a.json", option, tmp_path / "b.md")
    assert (done.exit_code, f"{option} is given 2 times" in done.output, list(tmp_path.iterdir())) == (2, True, [])
