"""The text of `irlcheck explain`."""

from textwrap import fill, indent

from irlcheck.catalog import CHECKS
from irlcheck.cli.examples import EXAMPLES
from irlcheck.glossary import QUESTIONS, TERMS, jargon_in

WIDTH = 79  # fits the smallest usual terminal


def overview() -> str:
    width = max(map(len, CHECKS))
    sections = []
    for question, names in QUESTIONS.items():
        rows = (_hanging(f"  {name:<{width}}  ", CHECKS[name].question) for name in names)
        sections.append("\n".join([question, *rows]))
    sections.append(_hanging("Terms: ", ", ".join(TERMS)))
    sections.append("For a check's example and fix, or a term's meaning: irlcheck explain NAME")
    return "\n\n".join(sections) + "\n"


def explanation(name: str) -> str:
    check = CHECKS[name]
    example = EXAMPLES[name]
    old, new = example.old.splitlines(), example.new.splitlines()
    edit = [f"  - {line}" for line in old if line not in new] + [f"  + {line}" for line in new if line not in old]
    sections = [
        fill(f"{name}: {check.question} {check.why}", WIDTH),
        fill(f"It holds when: {check.formula}", WIDTH),
        _definitions(f"{check.question} {check.why} {check.formula}"),
        fill(f"A failing example: {example.problem}", WIDTH),
        indent(example.spec.rstrip(), "    "),
        fill(f"Fix: {example.fix}", WIDTH),
        "\n".join(edit),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def definition(name: str) -> str:
    meaning = TERMS[name].meaning
    return "\n\n".join(filter(None, [fill(f"{name}: {meaning}", WIDTH), _definitions(meaning, but=name)])) + "\n"


def _definitions(text: str, but: str = "") -> str:
    """Of the terms in a text that a reader from either field may not know."""
    names = [name for name in jargon_in(text) if name != but]
    width = max(map(len, names), default=0)
    return "\n".join(_hanging(f"  {name:<{width}}  ", TERMS[name].meaning) for name in names)


def _hanging(lead: str, text: str) -> str:
    return fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))
