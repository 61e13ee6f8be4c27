"""Modules are loaded when they are first used."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import cloudpickle

import linreg
from linreg.kind_table import PUBLIC

PLAIN_FIT = """
import sys, pandas as pd
from linreg import lm
data = pd.DataFrame({"y": [1, 3, 2, 5, 4, 9], "x": [1, 2, 3, 4, 5, 7], "g": [*"ababab"]})
str(lm("y ~ x + g", data).summary())
print(*sys.modules)
"""
NOT_NEEDED = (
    *("formulaic", "matplotlib", "narwhals", "tabulate", "tqdm", "scipy.stats", "scipy.optimize"),
    *(
        "linreg.plots",
        "linreg.diagnostics",
        "linreg.selection",
        "linreg.models.functions",
        "linreg.models.generalized",
        *(f"linreg.kinds.{kind}" for kind in ("classes", "mixed", "panels", "subsets", "smooths")),
        "linreg.kinds.experiments.strata_fit",
        "linreg.kinds.experiments.variance_tables",
        "linreg.expressions.functions",
    ),
)


def output_of(program, **options):
    root = Path(linreg.__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-c", program], cwd=root, **options)
    return output.decode().split()


def test_a_plain_fit_loads_only_what_it_needs():
    loaded = output_of(PLAIN_FIT)
    assert "linreg.inference.summary" in loaded
    assert [module for module in loaded if module.startswith(NOT_NEEDED)] == []


def test_the_packages_namespace_has_the_names_before_they_are_used():
    assert set(output_of("import linreg; print(*vars(linreg))")) >= set(linreg.__all__)


def test_type_checkers_see_the_names_that_are_imported_on_first_use():
    tree = ast.parse(Path(linreg.__file__).read_text("utf-8"))
    (imports,) = (node.body for node in tree.body if isinstance(node, ast.If))
    found = {alias.name: node.module for node in imports for alias in node.names}
    assert {name: at for name, at in found.items() if at != "linreg.models.functions"} == PUBLIC


def test_a_verb_of_a_kind_that_was_never_used_is_explained():
    program = PLAIN_FIT + "try: lm('y ~ x', data).ranef\nexcept ValueError as e: print(e)"
    assert "ranef is not defined for a fit from lm()." in " ".join(output_of(program))


def test_a_function_that_uses_the_package_can_be_sent_to_a_worker():
    sent = cloudpickle.dumps(lambda data: linreg.glm("medv ~ lstat", data).nobs)
    assert pickle.loads(sent)(linreg.load_data("Boston")) == 506


def test_a_pickle_is_read_in_a_process_that_has_loaded_nothing():
    fit = linreg.glm("default ~ log(income)", linreg.load_data("Default")[:200], family="binomial")
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).summary().deviance)"
    assert output_of(program, input=pickle.dumps(fit)) == [str(fit.deviance)]
