"""An aov with `Error()` in a file: the fit without that term, and a triangle for each stratum."""

from dataclasses import replace

import numpy as np

from linreg.arrays import norms
from linreg.design.model_data import ModelData
from linreg.formula.formula import parse_formula
from linreg.kinds.experiments.strata_fit import StratifiedFit, fit_strata
from linreg.kinds.experiments.stratum import Stratum
from linreg.storage.container import Document, records
from linreg.storage.regressions import read_linear, write_linear
from linreg.storage.rows import other_rows
from linreg.storage.values import array, count, text, texts


def write_strata(fit: StratifiedFit) -> Document:
    strata = [
        {"name": name, "df": each.df, "triangle": each.triangle, "noise": each.noise}
        for name, each in fit.strata.items()
    ]
    pooled = write_linear(fit.first, with_verbs=False)
    return pooled | {"notes": fit.notes, "strata": strata, "numbered": fit.numbered}


def read_strata(fields: Document, data: ModelData) -> StratifiedFit:
    first, terms = read_linear(fields, data), data.design.assign
    width, strata = len(terms) + 1, {}
    for each in records(fields["strata"]):
        triangle, df = (
            array(each, "triangle", range(width + 1), width),
            count(each["df"], first.nobs),
        )
        noise = array(each, "noise", width)
        strata[text(each["name"])] = Stratum(triangle, df, terms, noise, first.tol)
    fit = StratifiedFit(first, strata, texts(fields["numbered"]), first.notes)
    if data.remembered is None:
        _require_same_groups(fit)
    return fit


def _require_same_groups(fit: StratifiedFit) -> None:
    spec = fit.first.spec
    again = fit_strata(replace(spec, formula=parse_formula(spec.formula.text)), fit.first.tol)
    saved, found = (
        np.array([(each.df, norms(each.triangle, 0)[-1]) for each in side.strata.values()])
        for side in (fit, again)
    )
    if saved.shape != found.shape or not np.allclose(saved, found, 1e-8, 1e-10 * saved[:, 1].max()):
        raise other_rows("the groups of Error() differ", "Pass the same data.")
