"""The estimates in a file: those of any kind, and the least-squares solution of lm and glm."""

from math import nan

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.estimates import Estimates, IdentifiedVariances, NullSpace
from linreg.fitting.generalized.families import GAUSSIAN, Family, family_of
from linreg.solve.least_squares import Solution
from linreg.storage.container import Document, items, parsing, record, require
from linreg.storage.values import ANY_SIZE, array, count, number, text


def write_family(family: Family) -> Document:
    return {"name": family.name, "link": family.link.name, **family.parameters}


def read_family(fields: Document | None) -> Family:
    if fields is None:
        return GAUSSIAN
    fields, checks = record(fields), {"theta": number, "theta_se": number, "variance": text}
    parameters = {name: check(fields[name]) for name, check in checks.items() if name in fields}
    with parsing(LinregError):
        return family_of(text(fields["name"]), text(fields["link"]), **parameters)


def write_estimates(estimates: Estimates) -> Document:
    """Degrees of freedom that are a rule come back as NaN, for the kind's `read` to replace."""
    null_space, identified = estimates.null_space, estimates.identified
    return {
        "coefficients": estimates.coefficients,
        "root": estimates.root,
        "df": estimates.df if isinstance(estimates.df, int | float) else nan,
        "scale": estimates.scale,
        "null_space": null_space
        and {
            "aliased": null_space.aliased.tolist(),
            "relations": null_space.relations,
            "slack": null_space.slack,
            "inverse": null_space.inverse,
        },
        "seen": identified and write_identified(identified) | {"whole": identified.whole},
    }


def read_estimates(fields: Document, family: Family) -> Estimates:
    coefficients, null_space, identified = array(fields, "coefficients", ANY_SIZE), None, None
    size = len(coefficients)
    if (null := fields["null_space"]) is not None:
        aliased = _positions(record(null)["aliased"], size)
        null_space = NullSpace(
            aliased,
            array(null, "relations", size, len(aliased)),
            array(null, "slack", len(aliased)),
            array(null, "inverse", size, ANY_SIZE),
        )
    if (seen := fields["seen"]) is not None:
        identified = read_identified(seen, array(record(seen), "whole", size, ANY_SIZE))
    return Estimates(
        coefficients=coefficients,
        family=family,
        null_space=null_space,
        root=array(fields, "root", size, ANY_SIZE),
        df=read_df(fields["df"]),
        scale=number(fields["scale"]),
        identified=identified,
    )


def read_df(field: object) -> float:
    """A whole number stays an int, which prints as one."""
    return field if type(field) is int else number(field)


def write_identified(identified: IdentifiedVariances) -> Document:
    return {"directions": identified.directions, "root": identified.robust}


def read_identified(fields: Document, whole: Floats) -> IdentifiedVariances:
    size, rank = whole.shape
    directions = array(fields, "directions", rank, range(rank + 1))
    return IdentifiedVariances(whole, directions, array(fields, "root", size, rank))


def read_solution(fields: Document, data: ModelData) -> Solution:
    size = len(data.design.assign)
    kept = np.delete(np.arange(size), _positions(fields["aliased"], size))
    require(len(kept) <= data.tally.weighted, "it has more coefficients than observations")
    return Solution(
        kept,
        array(fields, "kept_triangle", len(kept) + 1, len(kept) + 1),
        array(fields, "inverse", len(kept), len(kept)),
        array(fields, "coefficients", size),
        number(fields["residual_norm"]),
    )


def _positions(field: object, size: int) -> Integers:
    return np.array([count(place, size - 1) for place in items(field)], int)
