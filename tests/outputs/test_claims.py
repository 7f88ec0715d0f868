"""The table of what can be reported, in each format."""

import io
import json
import os
import re
import shutil
import string
import subprocess
import unicodedata
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import html5lib
import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from sarif_pydantic import Sarif
from support import SAMPLES, run

from irlcheck.outputs import github, html, junit, latex, markdown, sarif, terminal
from irlcheck.outputs import json as json_format
from irlcheck.outputs.claims import BRIEF, claim_table
from irlcheck.report import Claim, Report, Result, Status, Words

CLAIMS = [
    Claim("wear", "identified", -0.53651, -0.53651, 0.0691, (-0.672, -0.401)),
    Claim("fixed_cost + (1 − β)·scrap_value", "identified", 1.25e-7, 1.25e-7),
    Claim("entry_cost", "range", 3, None, interval=(2.5, None), rests_on=("scrap_value ≥ 0",)),
    Claim("scrap_value", "not identified"),
    Claim("welfare change", "range", -1, 2, rests_on=("scrap_value ≥ 0", "<b>|x"), scenario="half_price"),
    Claim("share of active", "identified", 0.03, 0.03, scenario="half_price"),
]
ROWS = [
    ["wear", "-0.5365", "0.0691", "[-0.6720, -0.4010]", ""],
    ["fixed_cost + (1 − β)·scrap_value", "1.25e-7", "", "", ""],
    ["entry_cost", "at least 3", "", "[2.5, ∞)", "A1"],
    ["scrap_value", "not identified", "", "", ""],
    ["Change under half_price"],
    ["welfare change", "-1 to +2", "", "", "A1, A2"],
    ["share of active", "+0.03", "", "", ""],
]
NOTES = ["A1: scrap_value ≥ 0.", "A2: <b>|x.", "Every row assumes: logit shocks; β = 0.95."]


def report_of(claims, name="Entry", status=Status.PASS):
    results = [Result.of("fit", status, Words("Said."), "Asked?", "Why.")]
    return Report(name, "entry.yaml", results=results, claims=claims, assumptions=["logit shocks", "β = 0.95"])


def filled(rows):
    return [[cell for cell in row if cell] for row in rows]


@pytest.mark.parametrize(
    ("claim", "cells"),
    [
        (Claim("x", "identified"), ["identified"]),
        (Claim("x", "identified", 0.0, 0.0), ["0"]),
        (Claim("x", "range"), ["bounded"]),
        (Claim("x", "range", None, 0.0), ["at most 0"]),
        (Claim("x", "range", 1000.001, 1000.002), ["1000.001 to 1000.002"]),
        (Claim("x", "identified", 1234.5678, 1234.5678, 0.02), ["1234.5678", "0.0200"]),
        (Claim("x", "identified", 1.23456789, 1.23456789, 2e-6), ["1.234568", "2e-6"]),
        (Claim("x", "identified", 1, 1, interval=(None, 4)), ["1", "(-∞, 4]"]),
        (Claim("x", "not identified", 1, 1), ["not identified"]),
        (Claim("x", "undecided", 1, 2), ["undecided"]),
    ],
)
def test_a_row_says_no_more_than_is_known(claim, cells):
    assert claim_table(report_of([claim])).groups[""] == [["x", *cells]]


def test_terminal():
    lines = terminal.render([report_of(CLAIMS)]).split("What you can report ")[1].splitlines()
    assert [re.split(r"  +", line.strip()) for line in lines[2:12]] == filled(ROWS) + [[note] for note in NOTES]


def at_80_columns(claims):
    parts = []
    terminal.Printer(Console(file=io.StringIO(), width=80), parts.append).report(report_of(claims))
    return "".join(parts)


def test_a_narrow_terminal_never_breaks_a_figure():
    text = at_80_columns(CLAIMS)
    assert all(cell in text for row in ROWS for cell in row) and max(map(len, text.splitlines())) <= 80


def test_errors_go_in_brackets_only_where_a_column_of_them_would_not_fit():
    wide = Claim("share of active", "range", 0.01484, 0.05577, None, (0.01043, 0.09026), ("a search",), "half_price")
    assert re.search(r"wear +-0.5365 +0.0691 ", at_80_columns(CLAIMS[:1]))
    assert re.search(r"wear +-0.5365 \(0.0691\) .*\n.*\n +share of active +\+0.01484", at_80_columns([CLAIMS[0], wide]))


def test_a_long_table_is_cut_in_the_terminal_but_keeps_each_standing():
    claims = [Claim(f"p{n}", "identified", n, n) for n in range(500)] + [Claim("odd", "not identified"), *CLAIMS[4:]]
    text = terminal.render([report_of(claims)])
    assert "odd " in text and "welfare change" in text and f"Not shown: {501 - BRIEF} identified." in text
    assert len(text.splitlines()) < 40 and "p499" in html.render([report_of(claims)])


def test_a_scenario_whose_rows_are_cut_is_named():
    claims = [Claim("share", "identified", 1, 1, scenario=f"s{n}") for n in range(BRIEF + 2)]
    assert f"including rows under s{BRIEF} and s{BRIEF + 1}." in claim_table(report_of(claims), BRIEF).notes[0]


@pytest.mark.parametrize("form", [html, markdown])
def test_pages(form):
    text = form.render([report_of(CLAIMS)])
    text = MarkdownIt("commonmark").enable("table").render(text) if form is markdown else text
    page = html5lib.parse(text, namespaceHTMLElements=False)
    [table] = [table for table in page.iter("table") if "Quantity" in "".join(table.itertext())]
    assert filled([["".join(cell.itertext()) for cell in row] for row in table.findall("tbody/tr")]) == filled(ROWS)
    assert all(note in "".join(page.itertext()) for note in NOTES)


def test_data_formats_give_every_field():
    [model] = json.loads(json_format.render([report_of(CLAIMS)]))["models"]
    log = sarif.render([report_of(CLAIMS)])
    assert Sarif.model_validate_json(log).runs[0].results == []
    for entry in (model, json.loads(log)["runs"][0]["properties"]["models"][0]):
        assert entry["claims"] == json.loads(json.dumps([claim._asdict() for claim in CLAIMS]))
        assert entry["assumptions"] == ["logit shocks", "β = 0.95"]


def test_logs_give_a_line_for_each_row():
    [notice] = github.render([report_of(CLAIMS)]).splitlines()
    suite = ElementTree.fromstring(junit.render([report_of(CLAIMS)]))[0]
    assert notice.startswith("::notice file=entry.yaml,") and suite.get("tests") == "1"
    for text in (unquote(notice), suite.find("system-out").text):
        assert "wear: -0.5365; std. error 0.0691; 95% interval [-0.6720, -0.4010]\n" in text
        assert "Change under half_price: welfare change: -1 to +2; rests on A1, A2\n" in text


AWKWARD = [
    *["[1cm] a", "*b", "50% & #1 $x^2$ ~c_d", r"\input{absent} \end{document}", "}{", "^^5cundefined", "a\nb"],
    *["--- !` ?` ''", "αβγλΩ x₁² − 1 ≤ ∞", "Müller señal façade Øre", "e\u0301 ế", "价格", "🙂", string.punctuation],
]
needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")) and not os.environ.get("IRLCHECK_NEEDS_TEX"),
    reason="needs pdflatex and pdftotext",
)


def typeset(table, preamble=""):
    """The words of a paper that holds the table."""
    Path("table.tex").write_text(table, encoding="utf-8")
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}{preamble}\begin{{document}}\input{{table}}END\end{{document}}"
    )
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout
    assert not re.search("Missing character|Overfull", Path("paper.log").read_text(errors="replace"))
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], encoding="utf-8", timeout=120)
    return "".join(unicodedata.normalize("NFKC", text).split())


@needs_tex
def test_pdflatex_needs_no_package_and_prints_labels_as_text(write):
    claims = [Claim(label, "undecided", rests_on=(label,)) for label in AWKWARD]
    scenarios = [Claim("x", "undecided", scenario=label) for label in AWKWARD]
    reports = [report_of(CLAIMS, status=Status.FAIL), report_of(claims, " ".join(AWKWARD)), report_of(scenarios)]
    text = typeset(latex.render([*reports, report_of([], AWKWARD[3])]))
    for words in ("[1cm]a", "*b", "50%&#1", r"\input{absent}", "5cundefined", "---", "αβγλ", "[U+4EF7][U+683C]", "END"):
        assert words in text
    assert "wear−0.53650.0691[−0.6720,−0.4010]" in text and "[2.5,∞)" in text and "fitfailed" in text


@needs_tex
@pytest.mark.parametrize("size", [1, 0.1, 0.01])
def test_pdflatex_fits_ranges_beside_standard_errors_on_the_page(size, write):
    low, high, error = -0.5294 * size, -0.3523 * size, 0.0159 * size
    point = Claim("share of renew", "identified", low, low, error, (low - error, low + error), scenario="a")
    wide = Claim("welfare change", "range", low, high, None, (2 * low, high / 2), ("x", "y", "z"), "b")
    assert "Value(std.error)" in typeset(latex.render([report_of([point, wide])]))


@needs_tex
def test_pdflatex_runs_a_long_table_over_pages(write):
    claims = [Claim(f"{label} row{n}", "identified", n, n) for n, label in enumerate(AWKWARD[:2] * 60)]
    text = typeset(latex.render([report_of(claims)]), r"\usepackage{longtable}")
    assert all(f"row{n}{n}" in text for n in range(120)) and text.count("QuantityValue") > 1


def test_the_ending_tex_chooses_latex(write):
    run("check", SAMPLES / "machine_panel.yaml", "--output", "table.tex")
    assert Path("table.tex").read_text(encoding="utf-8").startswith("% Written by irlcheck")
