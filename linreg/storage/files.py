"""Save a fit of any kind, and load it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from linreg.design.frame import ResponseReader
from linreg.design.model_data import ModelData
from linreg.design.remembered import Remembered
from linreg.errors import LinregError, LinregWarning
from linreg.expressions.capture import snapshot
from linreg.storage import container, functions, regressions, shrinkage, strata
from linreg.storage.container import Document, blaming
from linreg.storage.covariance import with_clusters
from linreg.storage.fingerprint import Fingerprint
from linreg.storage.model import read_model, write_model
from linreg.storage.rows import vector_columns, with_rows
from linreg.storage.values import text


class Kind(NamedTuple):
    write: Callable[[Any], Document]
    read: Callable[[Document, ModelData], Any]


_LINEAR = Kind(regressions.write_linear, regressions.read_linear)
_COMPONENTS = Kind(shrinkage.write_components, shrinkage.read_components)
KINDS = {
    "lm": _LINEAR,
    "glm": Kind(regressions.write_generalized, regressions.read_generalized),
    "aov": _LINEAR,
    "aov_strata": Kind(strata.write_strata, strata.read_strata),
    "glmnet": Kind(shrinkage.write_path, shrinkage.read_path),
    "pcr": _COMPONENTS,
    "plsr": _COMPONENTS,
}


def save(path: Any, kind: str, data: ModelData, fit: Any) -> None:
    if (remembered := data.remembered) is not None:
        return container.write(path, remembered.document)
    with warnings.catch_warnings():  # the fit has given its own
        warnings.simplefilter("ignore", LinregWarning)
        document = {
            "kind": kind,
            "model": write_model(data),
            "probe": functions.write_probe(data),
            "vectors": list(vector_columns(data.spec).items()),
            "fingerprint": Fingerprint.of(data).written(),
            **KINDS[kind].write(fit),
        }
    return container.write(path, document)


def load(path: Any, rows: Any, own: Any) -> tuple[str, Any]:
    """The kind of fit, and the fit."""
    own = {} if own is None else own
    if not isinstance(own, Mapping) or not all(map(callable, own.values())):
        raise LinregError("functions must be a dict from names to functions, such as {'f': f}.")
    document = container.read(path)
    with blaming(path):
        kind, family = text(document["kind"]), document.get("family")
        reader = regressions.read_family(family).response_reader if family else ResponseReader()
        data = read_model(document["model"], {k: snapshot(f) for k, f in own.items()}, reader)
        data = replace(data, spec=replace(data.spec, called="aov" * kind.startswith("aov")))
        fit = KINDS[kind].read(document, replace(data, remembered=Remembered(document)))
        probe = document["probe"] and functions.read_probe(document["probe"], data)
        vectors = {text(key): text(column) for key, column in document["vectors"]}
        fingerprint = Fingerprint.read(document["fingerprint"])
    spec = data.spec
    functions.require_given(
        functions.own_in_formula(spec) if rows is None else list(spec.scope.functions), own
    )
    if probe:
        functions.require_same_functions(data, *probe)
    if rows is None:
        return kind, fit
    fit = KINDS[kind].read(document, with_rows(data, rows, vectors, fingerprint))
    return kind, with_clusters(fit, document["robust"]) if document.get("robust") else fit
