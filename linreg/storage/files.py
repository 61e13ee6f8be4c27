"""Save a fit of any kind, and load it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from linreg.design.frame import ResponseReader
from linreg.design.model_data import ModelData
from linreg.design.remembered import Remembered
from linreg.errors import LinregError, held_warnings
from linreg.expressions.capture import snapshot
from linreg.kinds.experiments import strata_file as strata
from linreg.sources.absent import PICKLED, Absent
from linreg.storage import container, functions, regressions, shrinkage
from linreg.storage.container import Document, blaming, pairs, record
from linreg.storage.covariance import with_clusters
from linreg.storage.discretion import withheld_lists
from linreg.storage.fingerprint import Fingerprint
from linreg.storage.model import read_model, write_model
from linreg.storage.remembered import write_residuals
from linreg.storage.rows import vector_columns, with_lists, with_rows
from linreg.storage.values import choice, text, texts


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
    container.write(path, _document(kind, data, fit))


def without_rows(fit: Any) -> Any:
    """The regression as a file would give it back, for a result that is pickled."""
    kind = "lm" if fit.has_normal_errors else "glm"
    document = container.as_read(_document(kind, fit.data, fit))
    data = _model_data(document, fit.spec.scope.functions)
    source = Absent(data.spec.source.names, way_out=PICKLED)
    data = replace(data, spec=replace(data.spec, source=source), remembered=Remembered(document))
    return KINDS[kind].read(document, data)


def _document(kind: str, data: ModelData, fit: Any) -> Document:
    if (remembered := data.remembered) is not None:
        return _passed_on(remembered.document, data, fit)
    with held_warnings():  # the fit has given its own
        return {
            "kind": kind,
            "model": write_model(data),
            "probe": functions.write_probe(data),
            "vectors": list(vector_columns(data.spec).items()),
            "fingerprint": Fingerprint.of(data).written(),
            **KINDS[kind].write(fit),
        }


def _passed_on(document: Document, data: ModelData, fit: Any) -> Document:
    """A file from 0.2.0 may hold residuals and lists, which are not written again."""
    model, lists = document["model"], withheld_lists(data)
    constants = [pair for pair in model["constants"] if pair[0] not in lists]
    model = model | {"constants": constants, "withheld": [*model.get("withheld", ()), *lists]}
    residuals = {"residuals": write_residuals(fit)} if document.get("residuals") else {}
    return document | {"model": model} | residuals


def _model_data(document: Document, own: Mapping[str, Any]) -> ModelData:
    family = document.get("family")
    reader = ResponseReader() if family is None else regressions.read_family(family).response_reader
    data = read_model(record(document["model"]), own, reader)
    called = "aov" * document["kind"].startswith("aov")
    return replace(data, spec=replace(data.spec, called=called))


def load(path: Any, rows: Any, own: Any) -> tuple[str, Any]:
    """The kind of fit, and the fit."""
    own = {} if own is None else own
    if not isinstance(own, Mapping) or not all(map(callable, own.values())):
        raise LinregError("functions must be a dict from names to functions, such as {'f': f}.")
    document = container.read(path)
    with blaming(path):
        kind = choice(document["kind"], KINDS)
        data = _model_data(document, {name: snapshot(f) for name, f in own.items()})
        fit = KINDS[kind].read(document, replace(data, remembered=Remembered(document)))
        probe = document["probe"]
        probe = None if probe is None else functions.read_probe(record(probe), data)
        withheld = texts(document["model"].get("withheld", []))
        vectors = {text(key): text(column) for key, column in pairs(document["vectors"])}
        fingerprint = Fingerprint.read(record(document["fingerprint"]))
    spec = data.spec
    functions.require_given(
        functions.own_in_formula(spec) if rows is None else list(spec.scope.functions), own
    )
    if probe:
        functions.require_same_functions(data, *probe)
    if rows is None:
        return kind, fit
    data = with_rows(with_lists(data, withheld), rows, vectors, fingerprint)
    fit = KINDS[kind].read(document, data)
    return kind, with_clusters(fit, document["robust"]) if document.get("robust") else fit
