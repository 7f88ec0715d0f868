"""Completion, as the shells ask for it and as `--install-completion` sets it up."""

import os
import shutil
import subprocess
import sys

import pytest
from support import process

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


def install(home, shell):
    return process("--install-completion", env=os.environ | {"HOME": str(home), "SHELL": shell}, text=True)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("irlcheck ra", "plain,rank"),
        ("irlcheck check --format sa", "plain,sarif"),
        ("irlcheck explain dec", "plain,decomposability"),
        ("irlcheck rank mod", "file,mod"),
    ],
)
def test_what_is_offered(words, expected):
    variables = {"_IRLCHECK_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert process(env=os.environ | variables, text=True).stdout.split() == [expected]


@posix
@pytest.mark.parametrize(
    ("shell", "asks"),
    [
        ("bash", 'COMP_WORDS=(irlcheck ra); COMP_CWORD=1; _irlcheck_completion irlcheck; echo "$COMPREPLY"'),
        ("fish", "complete --do-complete 'irlcheck ra'"),
    ],
)
def test_a_new_shell_completes(tmp_path, shell, asks):
    if shutil.which(shell) is None:
        pytest.skip(f"needs {shell}")
    assert install(tmp_path, f"/bin/{shell}").returncode == 0
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    variables = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config"), "PATH": path}
    done = subprocess.run(
        [shell, "-i", "-c", asks], env=os.environ | variables, capture_output=True, text=True, start_new_session=True
    )
    assert "rank" in done.stdout.split()


@posix
def test_the_start_up_file_keeps_what_it_had_and_gains_one_line(tmp_path):
    own = b"# caf\xe9\nalias ll='ls -l'"
    (tmp_path / ".zshrc").write_bytes(own)
    assert [install(tmp_path, "/bin/zsh").returncode for _ in range(2)] == [0, 0]
    assert (tmp_path / ".zshrc").read_bytes() == own + b"\nautoload -Uz compinit; compinit; source ~/.zfunc/_irlcheck\n"


@posix
def test_another_shell_is_refused(tmp_path):
    done = install(tmp_path, "/bin/tcsh")
    assert (done.returncode, "bash, zsh, fish" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
