"""`--install-completion`, which puts Click's script where the user's shell will find it."""

import os
from pathlib import Path
from typing import NamedTuple

import click

from irlcheck.outputs.streams import write


class _Setup(NamedTuple):
    """Paths are from the home folder."""

    script: str
    start_up: str = ""  # the file that must hold `line`, unless the shell finds the script itself
    line: str = ""


_SHELLS = {
    "bash": _Setup(".bash_completions/irlcheck.sh", ".bashrc", "source ~/.bash_completions/irlcheck.sh"),
    "zsh": _Setup(".zfunc/_irlcheck", ".zshrc", "autoload -Uz compinit; compinit; source ~/.zfunc/_irlcheck"),
    "fish": _Setup(".config/fish/completions/irlcheck.fish"),
}


def _install(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if not wanted or context.resilient_parsing:
        return
    from click.shell_completion import get_completion_class

    shell = Path(os.environ.get("SHELL", "")).name
    completer = get_completion_class(shell)
    if completer is None or shell not in _SHELLS:
        raise click.UsageError(f"completion is for {', '.join(_SHELLS)}, and $SHELL names none of them")
    setup = _SHELLS[shell]
    script = Path.home() / setup.script
    try:
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(completer(context.command, {}, "irlcheck", "_IRLCHECK_COMPLETE").source(), encoding="utf-8")
        if setup.start_up:
            _append_once(Path.home() / setup.start_up, setup.line.encode())
    except OSError as error:
        raise click.UsageError(f"{error.filename} was not written: {error.strerror}") from None
    write(f"Wrote {script}. Completion works in the next {shell} that you open.\n")
    context.exit()


def _append_once(path: Path, line: bytes) -> None:
    if not path.exists() or line not in path.read_bytes():
        with path.open("ab") as stream:
            stream.write(b"\n" + line + b"\n")


option = click.option(
    "--install-completion",
    is_flag=True,
    expose_value=False,
    callback=_install,
    help="Set up completion for bash, zsh or fish.",
)
