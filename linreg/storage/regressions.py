"""The estimates of lm and glm in a file."""

from dataclasses import replace

import numpy as np

from linreg.design.model_data import ModelData
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import Family, family_of
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.fitting.generalized.iterations import Control, Iterated
from linreg.fitting.linear import LinearFit
from linreg.solve.least_squares import Solution
from linreg.storage.container import Document, items, record, require
from linreg.storage.covariance import read_sandwich, write_sandwich
from linreg.storage.remembered import read_remembered, write_remembered
from linreg.storage.values import array, count, flag, number, text, texts


def write_family(family: Family) -> Document:
    return {"name": family.name, "link": family.link.name, **family.parameters}


def read_family(fields: Document) -> Family:
    fields, checks = record(fields), {"theta": number, "theta_se": number, "variance": text}
    parameters = {name: check(fields[name]) for name, check in checks.items() if name in fields}
    return family_of(text(fields["name"]), text(fields["link"]), **parameters)


def write_linear(fit: Fit, with_verbs: bool = True) -> Document:
    solution = fit.solution
    is_same = np.array_equal(solution.factor, fit.triangle)
    is_same = is_same and solution.factor.strides == fit.triangle.strides
    return {
        "family": write_family(fit.family),
        "coefficients": solution.coefficients,
        "aliased": fit.aliased.tolist(),
        "triangle": fit.triangle,
        "kept_triangle": fit.triangle if is_same else solution.factor,
        "inverse": solution.inverse,
        "residual_norm": solution.residual_norm,
        "tol": fit.tol,
        "notes": fit.notes,
        "robust": write_sandwich(fit),
        **(write_remembered(fit) if with_verbs else dict.fromkeys(["residuals", "type_3", "grid"])),
    }


def read_linear(fields: Document, data: ModelData) -> LinearFit:
    return LinearFit(**_parts(fields, _bare_linear(fields, data)))


def write_generalized(fit: GeneralizedFit) -> Document:
    result = fit.result
    return write_linear(fit) | {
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


def read_generalized(fields: Document, data: ModelData) -> GeneralizedFit:
    bare, steps = _bare_linear(fields, data), record(fields["iterations"])
    coefficients = bare.solution.coefficients
    started = steps["weights_from"] is not None
    result = Iterated(
        coefficients=coefficients,
        previous=array(steps, "weights_from", len(coefficients)) if started else None,
        triangle=bare.triangle,
        solution=bare.solution,
        deviance=number(fields["deviance"]),
        iterations=count(steps["count"]),
        converged=flag(steps["converged"]),
        halved=False,  # these two bear only on the notes, which are kept
        promised=0.0,
    )
    fit = GeneralizedFit(
        **_parts(fields, bare),
        family=read_family(fields["family"]),
        separated=texts(fields["separated"]),
        result=result,
        control=Control(bare.tol, number(steps["epsilon"]), count(steps["maxit"])),
    )
    # These are cached properties, which would each go over the rows.
    vars(fit).update(
        null_deviance=number(fields["null_deviance"]),
        loglik=number(fields["loglik"]),
        pearson_dispersion=number(fields["pearson_dispersion"]),
    )
    return fit


def _bare_linear(fields: Document, data: ModelData) -> LinearFit:
    width, n_coefficients = data.design.width, len(data.design.assign)
    triangle = array(fields, "triangle", width, width)
    aliased = [count(place, n_coefficients - 1) for place in items(fields["aliased"])]
    kept = np.delete(np.arange(n_coefficients), aliased)
    require(len(kept) <= data.tally.weighted, "it has more coefficients than observations")
    solution = Solution(
        kept,
        array(fields, "kept_triangle", len(kept) + 1, len(kept) + 1),
        array(fields, "inverse", len(kept), len(kept)),
        array(fields, "coefficients", n_coefficients),
        number(fields["residual_norm"]),
    )
    return LinearFit(data=data, triangle=triangle, solution=solution, tol=number(fields["tol"]))


def _parts(fields: Document, bare: LinearFit) -> Document:
    """The fields that all regressions have."""
    data = bare.data
    if data.remembered is not None:
        data = replace(data, remembered=read_remembered(fields, bare))
    return {
        "data": data,
        "triangle": bare.triangle,
        "solution": bare.solution,
        "tol": bare.tol,
        "notes": texts(fields["notes"]),
        "sandwich": read_sandwich(fields["robust"], bare),
    }
