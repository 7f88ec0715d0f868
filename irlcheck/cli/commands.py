"""The command line: its arguments and help. `run` does the work, and is imported only when there is some."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from irlcheck.catalog import CHECKS, check_id
from irlcheck.cli import completion
from irlcheck.errors import unknown
from irlcheck.glossary import TERMS, look_up
from irlcheck.outputs import FORMATS
from irlcheck.outputs.streams import INTERRUPTED, complain, encodable, write
from irlcheck.version import __version__

_FILES = {
    "contrasts": "Use these differences in reward between actions in place of the spec's.",
    "reward": "Use this reward in place of the spec's reward or contrasts.",
    "policy": "Use these choice probabilities in place of the spec's estimates.",
}
_MODELS = "MODEL is a spec, or a folder that holds specs."
_PATH = click.Path(readable=False)  # the shell completes it; the reader says what is wrong with it


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the report, and not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, as if a check had failed
            ctx.exit(INTERRUPTED)


def _completer(options: Iterable[str]) -> Callable[..., list[str]]:
    def complete(_context: click.Context, _parameter: click.Parameter, incomplete: str) -> list[str]:
        return [option for option in options if option.startswith(incomplete)]

    return complete


def _only(_context: click.Context, option: click.Parameter, given: Sequence[str]) -> str | None:
    if len(given) > 1:
        raise click.UsageError(f"{option.opts[0]} is given {len(given)} times, but a run takes one; run once for each")
    return given[0] if given else None


def _once(*names: str, **settings: Any) -> click.Option:
    """An option whose second use is refused, so that the first is never dropped."""
    return click.Option(names, multiple=True, callback=_only, **settings)


def _checks(name: str, about: str) -> click.Option:
    return click.Option([name], multiple=True, metavar="CHECKS", help=about, shell_complete=_completer(CHECKS))


def _run_options() -> list[click.Parameter]:
    formats = f"One of {', '.join(FORMATS)}. The default is table, or follows the ending of --output."
    return [
        _once("--format", "form", metavar="FORMAT", help=formats, shell_complete=_completer(FORMATS)),
        _once("--output", type=_PATH, metavar="FILE", help="Write the report to this file, and still show the table."),
        *(_once(f"--{name}", type=_PATH, metavar="FILE", help=about) for name, about in _FILES.items()),
    ]


def _gate_options() -> list[click.Parameter]:
    return [click.Option(["--strict"], is_flag=True, help="Exit with 1 on a warning too."), *_run_options()]


def _run(models: Sequence[str], form: str | None, output: str | None, **options: Any) -> None:
    if form and form.lower() not in FORMATS:
        raise click.UsageError(unknown("format", form, FORMATS))
    from irlcheck.cli.run import Run

    files = {name: options.pop(name) for name in _FILES}
    run = Run(form.lower() if form else None, output, files, **options)
    raise click.exceptions.Exit(run.all(models))


@click.group(
    cls=_Commands,
    epilog="Start with: irlcheck init && irlcheck check model.yaml\n\n"
    "For a term such as contrast, anchor or shaping: irlcheck explain TERM\n\n"
    "Exit codes: 0 nothing failed, 1 a check failed, 2 bad input or nothing to check, 3 a bug in irlcheck.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="irlcheck %(version)s", help="Show the version.")
@completion.option
def app() -> None:
    """Check whether a reward, or flow utility, estimated from choices is really identified."""


@app.command(
    params=[
        _checks("--select", "Run only these, such as shaping,fit. None is then excused."),
        _checks("--ignore", "Report these checks, but never fail on them."),
        *_gate_options(),
    ],
    help=f"Run every check, and say what can be reported.\n\n{_MODELS} The default is this folder.",
    epilog="Example: irlcheck check models/ --strict --output report.html",
)
@click.argument("models", nargs=-1, type=_PATH, metavar="[MODEL]...")
def check(models: Sequence[str], **options: Any) -> None:
    _run(models or ["."], **options)


def _is_model(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml")) or os.path.isdir(path)


def _add_check(name: str) -> None:
    about = CHECKS[name]
    example = "model.yaml"
    arguments = _MODELS
    if name == "compare":
        example += " seed_1.csv seed_2.csv"
        arguments += " Reward files after the model replace the spec's `recovered.rewards`."

    @app.command(
        name,
        params=_gate_options(),
        help=encodable(f"{about.question} {about.why}\n\nIt holds when: {about.formula}\n\n{arguments}"),
        short_help=encodable(about.question),
        epilog=f"Example: irlcheck {name} {example}\n\nIts terms, and a failing model: irlcheck explain {name}",
    )
    @click.argument("models", nargs=-1, required=True, type=_PATH, metavar="MODEL...")
    def one_check(models: Sequence[str], **options: Any) -> None:
        rewards = [path for path in models[1:] if name == "compare" and not _is_model(path)]
        specs = [path for path in models if path not in rewards]
        _run(specs, select=[name], rewards=rewards, **options)


for _name in CHECKS:
    _add_check(_name)


@app.command(params=_run_options(), epilog="Example: irlcheck boundaries model.yaml")
@click.argument("model", required=False, type=_PATH)
def boundaries(model: str | None, **options: Any) -> None:
    """Show what each estimator can claim on a model.

    MODEL is a spec to test each method on.
    """
    if model is None and any(options[name] for name in _FILES):
        raise click.UsageError("--contrasts, --reward and --policy need a MODEL")
    _run([model] if model else [], survey=True, **options)


@app.command(epilog="Example: irlcheck explain contrast")
@click.argument("name", required=False, shell_complete=_completer(CHECKS | TERMS))
def explain(name: str | None) -> None:
    """Explain a check, with an example, or a term."""
    from irlcheck.cli.explain import definition, explanation, overview

    if name is None:
        write(overview())
    elif check_id(name) in CHECKS:
        write(explanation(check_id(name)))
    elif term := look_up(name):
        write(definition(term))
    else:
        raise click.UsageError(unknown("check or term", name, CHECKS | TERMS))


@app.command(epilog="Example: irlcheck init")
@click.argument("path", default="model.yaml", type=_PATH, metavar="[FILE]")
def init(path: str) -> None:
    """Write a short model to start from. Never overwrites."""
    from irlcheck.cli.starter import STARTER

    try:
        with open(path, "x", encoding="utf-8") as stream:
            stream.write(STARTER)
    except OSError as error:
        complain(f"{path} was not written: {error.strerror}")
        raise click.exceptions.Exit(2) from None
    write(f"Wrote {path}. Next: irlcheck check {path}\n")


@app.command(epilog="Example: irlcheck schema > irlcheck.schema.json")
def schema() -> None:
    """Print a JSON Schema of the spec, for editors."""
    import json

    from irlcheck.inputs.schema import schema

    write(json.dumps(schema(), indent=2) + "\n")
