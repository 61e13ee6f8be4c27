"""The code blocks of each page run in order, and the output that a page shows is the real one."""

import doctest
import re
from pathlib import Path

import pytest
from matplotlib import pyplot

import linreg

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@each_page
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            marked = re.sub(r"\n\n(?!>>>)", "\n<BLANKLINE>\n", code)
            test = doctest.DocTestParser().get_doctest(marked, names, page.name, str(page), 0)
            runner.run(test, clear_globs=False)
            names = test.globs
    pyplot.close("all")
    assert runner.failures == 0


@each_page
def test_the_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", BLOCK.sub("", page.read_text("utf-8"))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    (command,) = (line for line in readme.splitlines() if "bin/pytest" in line)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8").splitlines()


def test_every_public_function_and_method_has_an_example():
    Boston = linreg.load_data("Boston")
    fitters = [linreg.lm, linreg.glm, linreg.knnreg, linreg.regsubsets]
    owners = [linreg, *(type(fitter("medv ~ lstat + rm", Boston)) for fitter in fitters)]
    for owner in owners:
        for name in getattr(owner, "__all__", [n for n in dir(owner) if not n.startswith("_")]):
            member = getattr(owner, name)
            assert member.__doc__, name
            assert ">>>" in member.__doc__ or not callable(member), name


def test_the_worked_example_is_the_kind_that_is_tested():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    (example,) = re.findall(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert example in (ROOT / "tests" / "new_kind" / "lad.py").read_text("utf-8")
