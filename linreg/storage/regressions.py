"""What lm, aov and glm add to a file. Their fits are in a layer below, so it is written here."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.fitting.generalized.iterations import Control, Iterated
from linreg.fitting.linear import LinearFit
from linreg.inference.anova.types_2_and_3 import type_3_rises
from linreg.inference.summary import disclosed_residuals
from linreg.report.layouts import MAX_DF_TO_LIST_RESIDUALS
from linreg.storage.container import Document, record, require
from linreg.storage.estimates import read_family, read_solution
from linreg.storage.values import array, count, flag, number, texts


class LinearFile:
    @staticmethod
    def written(fit: LinearFit) -> Document:
        type_3 = None
        if fit.design.factors:
            with suppress(LinregError):  # the loaded fit will refuse it too
                type_3 = np.array(type_3_rises(fit, by_wald=fit.sandwich is not None))
        return write_regression(fit) | {"residuals": _write_residuals(fit), "type_3": type_3}

    @staticmethod
    def read(fields: Document, **common: Any) -> LinearFit:
        fit = LinearFit(**_read_regression(fields, common))
        data, known = fit.data, fit.data.remembered
        if known is not None and (residuals := fields["residuals"]) is not None:
            values = _read_residuals(record(residuals), fit)
            known = replace(known, residuals=values, weights_vary=flag(residuals["weighted"]))
        if known is not None and fields["type_3"] is not None:
            n_tests = len(fit.design.terms) + fit.design.intercept
            known = replace(known, type_3=array(fields, "type_3", 2, n_tests))
        spec = replace(data.spec, called="aov" if fields["kind"].startswith("aov") else "")
        return replace(fit, data=replace(data, spec=spec, remembered=known))


class GeneralizedFile:
    @staticmethod
    def written(fit: GeneralizedFit) -> Document:
        result = fit.result
        return write_regression(fit) | {
            "deviance": fit.deviance,
            "null_deviance": fit.null_deviance,
            "loglik": fit.loglik,
            "pearson_dispersion": fit.pearson_dispersion,
            "separated": fit.separated,
            "iterations": {
                "count": result.iterations,
                "converged": bool(result.converged),
                "weights_from": result.previous,
                "epsilon": fit.control.epsilon,
                "maxit": fit.control.maxit,
            },
        }

    @staticmethod
    def read(fields: Document, **common: Any) -> GeneralizedFit:
        parts, steps = _read_regression(fields, common), record(fields["iterations"])
        coefficients = parts["solution"].coefficients
        started = steps["weights_from"] is not None
        result = Iterated(
            coefficients=coefficients,
            previous=array(steps, "weights_from", len(coefficients)) if started else None,
            triangle=parts["triangle"],
            solution=parts["solution"],
            deviance=number(fields["deviance"]),
            iterations=count(steps["count"]),
            converged=flag(steps["converged"]),
            halved=False,  # these two bear only on the notes, which are kept
            promised=0.0,
        )
        fit = GeneralizedFit(
            **parts,
            family=read_family(fields["family"]),
            separated=texts(fields["separated"]),
            result=result,
            control=Control(parts["tol"], number(steps["epsilon"]), count(steps["maxit"])),
        )
        # These are cached properties, which would each go over the rows.
        vars(fit).update(
            null_deviance=number(fields["null_deviance"]),
            loglik=number(fields["loglik"]),
            pearson_dispersion=number(fields["pearson_dispersion"]),
        )
        return fit


def write_regression(fit: Fit) -> Document:
    solution = fit.solution
    is_same = np.array_equal(solution.factor, fit.triangle)
    is_same = is_same and solution.factor.strides == fit.triangle.strides
    return {
        "coefficients": solution.coefficients,
        "aliased": fit.aliased.tolist(),
        "triangle": fit.triangle,
        "kept_triangle": fit.triangle if is_same else solution.factor,
        "inverse": solution.inverse,
        "residual_norm": solution.residual_norm,
        "tol": fit.tol,
        "residuals": None,
        "type_3": None,
    }


def _read_regression(fields: Document, common: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Fit`."""
    data, sandwich = common["data"], common.get("sandwich")
    solution, width = read_solution(fields, data), data.design.width
    is_alike = sandwich is None or sandwich.root.shape == (len(data.design.assign), solution.rank)
    require(is_alike, "the size of root does not agree with the rest")
    require("robust" in fields and "notes" in fields, "it lacks 'robust' or 'notes'")
    triangle = array(fields, "triangle", width, width)
    return common | {"triangle": triangle, "solution": solution, "tol": number(fields["tol"])}


def _write_residuals(fit: Fit) -> Document | None:
    residuals, weighted = disclosed_residuals(fit)
    if residuals is None:
        return None
    quartiles = {"quartiles": residuals.to_numpy()} if fit.df_residual else {}
    return {"weighted": weighted, **quartiles}


def _read_residuals(fields: Document, fit: Fit) -> pd.Series:
    n_rows = fit.data.tally.complete
    if fit.df_residual > MAX_DF_TO_LIST_RESIDUALS:
        return pd.Series(array(fields, "quartiles", 5))  # whose quartiles are themselves
    if not fit.df_residual:
        zeros: Floats = np.broadcast_to(0.0, n_rows)
        return pd.Series(zeros, copy=False)
    labels = list(texts(fields["labels"]))  # only 0.2.0 wrote these
    require(len(labels) == n_rows, "its residuals and their labels differ in number")
    return pd.Series(array(fields, "values", n_rows), labels)
