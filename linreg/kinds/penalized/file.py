"""What a penalized path adds to a file."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.linear import triangle_of_target
from linreg.inference.effects.back_transform import log_smearing
from linreg.kinds.penalized.fit import PathFit, Settings, problem_of
from linreg.kinds.penalized.solve.gaussian import Gaussian
from linreg.kinds.penalized.solve.path import Path
from linreg.kinds.penalized.solve.scaling import Penalty
from linreg.kinds.penalized.validation import TunedPath
from linreg.sources.source import WAY_OUT
from linreg.storage.container import Document, require
from linreg.storage.estimates import read_family, write_family
from linreg.storage.values import array, flag, number


def written(tuned: TunedPath) -> Document:
    """A triangle lets a gaussian path be solved at any lambda. A wide one would be the rows."""
    data, fit, settings, path = tuned.data, tuned.fit, tuned.fit.settings, tuned.fit.path
    triangle, factors = None, settings.penalty.factors
    if data.remembered is not None:
        triangle = data.remembered.document["triangle"]
    elif settings.family.is_linear and data.tally.weighted >= data.design.width:
        triangle = data.triangle(triangle_of_target)
    return {
        "family": write_family(settings.family),
        "alpha": settings.penalty.alpha,
        "standardize": settings.penalty.standardize,
        "penalty_factor": None if factors is None else np.array(factors),
        "thresh": settings.penalty.thresh,
        "lambdas": path.lambdas,
        "lambdas_given": settings.lambdas is not None,
        "coefficients": path.coefficients,
        "explained": path.explained,
        "triangle": triangle,
        "smearing": log_smearing(tuned) if len(path.lambdas) == 1 else None,
        "solved": fit.coefficients(path.lambdas) if triangle is None else None,
    }


def read(fields: Document, data: ModelData, **common: object) -> PathFit:
    lambdas, width = array(fields, "lambdas", range(1, 2**31)), data.design.width
    shape, alpha = (len(lambdas), width - 1), number(fields["alpha"])
    path = Path(
        lambdas, array(fields, "coefficients", *shape), array(fields, "explained", shape[0])
    )
    factors, thresh = None, None if fields.get("thresh") is None else number(fields["thresh"])
    if fields.get("penalty_factor") is not None:
        factors = tuple(array(fields, "penalty_factor", width - 2).tolist())
    penalty = Penalty(alpha, flag(fields["standardize"]), data.design.intercept, factors, thresh)
    family = read_family(fields["family"])
    is_known = family.name in ("gaussian", "binomial", "poisson")
    require(is_known and 0 <= alpha <= 1, "its family or its alpha is impossible")
    settings = Settings(family, penalty, lambdas if flag(fields["lambdas_given"]) else None)
    if fields["triangle"] is not None:
        triangle = array(fields, "triangle", width, width)
        problem = Gaussian.of_triangle(triangle, data.tally.weighted, penalty)
        return PathFit(data, settings, problem, path)
    solved = array(fields, "solved", *shape)
    if data.remembered is None:
        return PathFit(data, settings, problem_of(data, settings), path)
    return SolvedPath(data, settings, None, path, solved)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class SolvedPath(PathFit):
    """A path whose problem went with its rows. It knows the solution at each of its lambdas."""

    solved: Floats

    def coefficients(self, lambdas: Floats, exact: bool = True) -> Floats:
        if not exact:
            return self.path.interpolated(lambdas)
        if not np.isin(lambdas, self.path.lambdas).all():
            raise LinregError(
                "To solve this path at an s that is not one of its lambdas takes the rows. "
                f"{WAY_OUT} Or pass exact=False, to interpolate as glmnet does."
            )
        return self.solved[np.searchsorted(-self.path.lambdas, -lambdas)]
