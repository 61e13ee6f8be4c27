"""An aov with `Error()` in a file: the fit without that term, and a triangle for each stratum."""

from typing import Any

import numpy as np

from linreg.arrays import norms
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.kinds.experiments.strata_fit import StratifiedFit, fit_strata
from linreg.kinds.experiments.stratum import Stratum
from linreg.storage.container import Document, records
from linreg.storage.estimates import write_family
from linreg.storage.regressions import LinearFile, write_regression
from linreg.storage.rows import other_rows
from linreg.storage.typical import write_grid
from linreg.storage.values import array, count, text, texts


def written(fit: StratifiedFit) -> Document:
    if len(fit.responses) > 1:
        raise LinregError(
            "A file holds a fit of one response. Fit and save each by itself, as in "
            f"aov('{fit.responses[0]} ~ ...').save(path)."
        )
    strata = [
        {"name": name, "df": each.df, "triangle": each.triangle, "noise": each.noise}
        for name, each in fit.strata.items()
    ]
    pooled = write_regression(fit.first) | {"family": write_family(fit.first.family)}
    sphericity = [{"term": term, "tests": tests} for term, tests in fit.sphericity.items()]
    return pooled | {
        "robust": None,
        "grid": write_grid(fit.first),
        "strata": strata,
        "numbered": fit.numbered,
        "layout": fit.layout,
        "sphericity": sphericity,
    }


def read(fields: Document, data: ModelData, **common: Any) -> StratifiedFit:
    first, terms = LinearFile.read(fields, data=data, **common), data.design.assign
    width, strata = len(terms) + 1, {}
    for each in records(fields["strata"]):
        triangle, df = (
            array(each, "triangle", range(width + 1), width),
            count(each["df"], first.nobs),
        )
        noise = array(each, "noise", width)
        strata[text(each["name"])] = Stratum(triangle, df, terms, noise, first.tol)
    sphericity = {
        text(each["term"]): array(each, "tests", 6)
        for each in records(fields.get("sphericity", []))
    }
    numbered, layout = texts(fields["numbered"]), texts(fields.get("layout", []))
    fit = StratifiedFit(first, strata, numbered, first.notes, layout, sphericity)
    if data.remembered is None:
        _require_same_groups(fit)
    return fit


def _require_same_groups(fit: StratifiedFit) -> None:
    again = fit_strata(fit.first.spec, fit.first.tol)
    saved, found = (
        np.array([(each.df, norms(each.triangle, 0)[-1]) for each in side.strata.values()])
        for side in (fit, again)
    )
    if saved.shape != found.shape or not np.allclose(saved, found, 1e-8, 1e-10 * saved[:, 1].max()):
        raise other_rows("the groups of Error() differ", "Pass the same data.")
