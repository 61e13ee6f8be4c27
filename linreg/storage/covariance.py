"""A robust covariance in a file, and how to make it again once the rows are back."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.expressions.caller import NOBODY
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import Fitted, Sandwich
from linreg.inference.covariance.clusters import cluster_meat
from linreg.inference.covariance.groupings import MAX_WAYS
from linreg.inference.covariance.sandwich import Clustered, Heteroscedastic, NeweyWest, Recipe
from linreg.inference.covariance.scores import scores_of
from linreg.sources.columns import Column
from linreg.sources.source import readable
from linreg.storage.container import Document, items, record, require
from linreg.storage.estimates import read_df, read_identified, read_solution, write_identified
from linreg.storage.rows import column_like, given_as_array, other_rows, unused_name
from linreg.storage.values import ANY_SIZE, array, choice, count, text, texts

SAME_ERRORS = 1e-6  # how closely the rows that are given back must reproduce the standard errors


def write_sandwich(fit: Fitted) -> Document | None:
    if (sandwich := fit.sandwich) is None:
        return None
    root, seen = sandwich.root, None
    if (identified := sandwich.identified) is not None:
        # In a file, both roots have a column for each of the whole root's.
        zeros = ((0, 0), (0, identified.whole.shape[1] - root.shape[1]))
        root = np.pad(root, zeros)
        seen = write_identified(replace(identified, robust=np.pad(identified.robust, zeros)))
        if not isinstance(fit, Fit):  # lm and glm have the whole root as their `inverse`
            seen["whole"] = identified.whole
    return {
        **_write_recipe(sandwich.recipe, fit),
        "root": root,
        "df": sandwich.df,
        "description": sandwich.description,
        "caveat": sandwich.caveat,
        "seen": seen,
    }


def read_sandwich(document: Document, data: ModelData) -> Sandwich | None:
    if (fields := document["robust"]) is None:
        return None
    root, identified = array(record(fields), "root", ANY_SIZE, ANY_SIZE), None
    if (seen := fields["seen"]) is not None and "whole" in record(seen):
        identified = read_identified(seen, array(seen, "whole", len(root), ANY_SIZE))
    elif seen is not None:
        identified = read_identified(seen, read_solution(document, data).padded_inverse)
    description, caveat = text(fields["description"]), text(fields["caveat"])
    return Sandwich(
        root, read_df(fields["df"]), description, _read_recipe(fields), caveat, identified
    )


def with_clusters(fit: Any, fields: Document) -> Any:
    """Check what the fingerprint does not cover: the clusters, and the order of rows in time."""
    sandwich, data = fit.sandwich, fit.data
    if sandwich is None or isinstance(recipe := sandwich.recipe, Heteroscedastic):
        return fit
    difference = "they are in another order"
    if isinstance(recipe, Clustered):
        lacking = [n for n in texts(fields["from_arrays"]) if n not in readable(data.spec.source)]
        if lacking:
            raise given_as_array({f"cluster ({name})": name for name in lacking})
        variables = [variable for way in recipe.groupings for variable in way]
        data = data.also_reading("cluster", variables, NOBODY)
        fit, difference = replace(fit, data=data), "they have other clusters"
    saved, found = (norms(each.root, axis=1) for each in (sandwich, recipe(fit)))
    same = partial(np.allclose, b=saved, rtol=SAME_ERRORS, atol=_floor(fit), equal_nan=True)
    may_be_old = isinstance(recipe, Clustered) and isinstance(fit, Fit)
    if not (same(found) or (may_be_old and same(_as_in_0_2(fit, recipe)))):
        raise other_rows(difference, "The robust covariance depends on that: pass the same data.")
    return fit


def _floor(fit: Any) -> Floats | float:
    """An error that is far below the ordinary one is rounding, and need not come out the same."""
    whole = fit.solution.padded_inverse if isinstance(fit, Fit) else None
    if (identified := fit.estimates.identified) is not None:
        whole = identified.whole
    return 0.0 if whole is None else SAME_ERRORS * fit.estimates.scale * norms(whole, axis=1)


def _as_in_0_2(fit: Fit, recipe: Any) -> Floats:
    """The standard errors that version 0.2.0 saved: it took fixed effects for ordinary columns."""
    half = cluster_meat(fit, scores_of(fit), recipe.groupings, absorb=False).triangle
    errors = fit.solution.residual_norm * norms(fit.solution.padded_inverse @ half.T, axis=1)
    return errors * np.sqrt((fit.nobs - 1) / fit.df_residual if recipe.kind == "HC1" else 1)


def _write_recipe(recipe: Recipe, fit: Fitted) -> Document:
    if isinstance(recipe, Heteroscedastic):
        return {"type": recipe.kind}
    if isinstance(recipe, NeweyWest):
        return {"type": "HAC", "lag": None if recipe.given is None else int(recipe.given)}
    assert isinstance(recipe, Clustered)
    source = fit.spec.source
    from_arrays: dict[int, str] = {}

    def named(variable: Any) -> str:
        if isinstance(variable, str):
            return variable

        def look(matrix: ModelMatrix, column: Column) -> str | None:
            return column_like(column, source, matrix.frame.rows.of)

        if id(variable) not in from_arrays:
            spare = unused_name(f"cluster{len(from_arrays) + 1 if from_arrays else ''}", source)
            from_arrays[id(variable)] = fit.data.reduce_with("cluster", variable, look) or spare
        return from_arrays[id(variable)]

    clusters = [list(map(named, way)) for way in recipe.groupings]
    return {"type": recipe.kind, "clusters": clusters, "from_arrays": list(from_arrays.values())}


def _read_recipe(fields: Document) -> Recipe:
    if (kind := choice(fields["type"], ("HC0", "HC1", "HC2", "HC3", "HAC"))) == "HAC":
        return NeweyWest(None if fields["lag"] is None else count(fields["lag"]))
    if "clusters" not in fields:
        return Heteroscedastic(kind)
    groupings = tuple(map(texts, items(fields["clusters"])))
    require(0 < len(groupings) <= MAX_WAYS and all(groupings), "its clusters are impossible")
    texts(fields["from_arrays"])
    return Clustered(kind, groupings)
