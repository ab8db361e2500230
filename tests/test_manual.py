"""Every snippet of the manual, every example and every docstring's example runs."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import resemblance

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    if SNIPPET.search(page.read_text(encoding="utf-8"))
]


def output_of(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    output_of(tmp_path, "-c", "\n".join(SNIPPET.findall(page.read_text(encoding="utf-8"))))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples(script, tmp_path):
    assert output_of(tmp_path, script)


@pytest.mark.parametrize(
    "module", [found.name for found in pkgutil.walk_packages(resemblance.__path__, "resemblance.")]
)
def test_docstring_examples_run_as_pasted(module, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(importlib.import_module(module), globs={}):
        assert not runner.run(example).failed, example.name


def test_the_catalogue_is_current(tmp_path):
    written = (ROOT / "docs/catalogue.md").read_text(encoding="utf-8")
    assert output_of(tmp_path, ROOT / "tools/catalogue.py") == written


def test_the_quickstart_on_movielens(movielens, tmp_path):
    assert "1,682 films" in output_of(tmp_path, ROOT / "examples/quickstart.py", movielens)


def test_fitted_weights_explain_morse_confusions_better_than_jaccard(data, tmp_path):
    text = output_of(
        tmp_path, ROOT / "examples/morse_confusions.py", data / "morse_same_percent.csv"
    )
    fitted, jaccard = map(float, re.findall(r"RMSE ([\d.]+)", text))
    assert fitted < jaccard
