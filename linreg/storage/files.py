"""Save a fit of any kind, and load it.

A fit is a dataclass. Those of its fields that any kind may have are written here: `data`,
`estimates`, `sandwich` and `notes`. The kind's `written` gives the rest. Its `read` gets that
back, with the common fields by name: first without the rows, and again if `load` is given them.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from linreg.errors import LinregError, held_warnings
from linreg.expressions.capture import snapshot
from linreg.fitting.fitted import Fitted
from linreg.formula.dialect import PLAIN, Dialect
from linreg.inference.effects.back_transform import log_smearing
from linreg.kind_table import DIALECTS, KINDS, record_class
from linreg.sources.source import PICKLED, Absent
from linreg.storage import container
from linreg.storage.container import Document, record, reporting_damage
from linreg.storage.covariance import read_sandwich, with_clusters, write_sandwich
from linreg.storage.estimates import read_estimates, read_family, write_estimates, write_family
from linreg.storage.fingerprint import Fingerprint
from linreg.storage.model import read_model, without_lists, write_model
from linreg.storage.rows import vector_columns, with_rows
from linreg.storage.typical import read_grid, require_functions, write_grid, write_probe
from linreg.storage.values import number, text, texts


def save(path: Any, kind: str, fit: Any) -> None:
    container.write(path, _document(kind, fit))


def load(path: Any, rows: Any, functions: Any) -> tuple[str, Any]:
    """The kind of fit, and the fit."""
    functions = {} if functions is None else functions
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise LinregError("functions must be a dict from names to functions, such as {'f': f}.")
    with reporting_damage(path):
        document = container.read(path)
        if (kind := text(document["kind"])) not in KINDS:
            raise LinregError(
                f"{path} holds a fit of the kind {kind!r:.40}, which this linreg does not have. "
                "Upgrade linreg to open it."
            )
        reader = record_class(kind)
        dialect = resolve_name(DIALECTS[kind]) if kind in DIALECTS else PLAIN
        common = _common(document, {name: snapshot(f) for name, f in functions.items()}, dialect)
        fit = reader.read(document, **common)
        require_functions(fit.data, document["probe"], functions, rows is not None)
        if rows is None:
            return kind, fit
        common["data"] = with_rows(fit.data, document, rows)  # `read` may set the response's reader
        fit = reader.read(document, **common)
        return kind, with_clusters(fit, document["robust"]) if document.get("robust") else fit


def without_rows(fit: Fitted) -> Any:
    """The fit as a file would give it back, for a result that is pickled."""
    document = container.as_read(_document(fit.saved_as, fit))
    common = _common(document, fit.spec.scope.functions, fit.spec.formula.dialect)
    spec = common["data"].spec
    spec = replace(spec, source=Absent(spec.source.names, way_out=PICKLED))
    common["data"] = replace(common["data"], spec=spec)
    return record_class(fit.saved_as).read(document, **common)


def _document(kind: str, fit: Any) -> Document:
    own = {field.name for field in dataclasses.fields(fit)}
    with held_warnings():  # the fit has given its own
        if (remembered := fit.data.remembered) is None:
            document = {"kind": kind} | _from_rows(fit, own)
        else:
            model = without_lists(remembered.document["model"], fit.data)
            document = remembered.document | {"kind": kind, "model": model}
        if isinstance(fit, Fitted):
            document["family"] = write_family(fit.family)
        if "estimates" in own:
            document["estimates"] = write_estimates(fit.estimates)
        if "notes" in own:
            document["notes"] = fit.notes
        return document | record_class(kind).written(fit)


def _from_rows(fit: Any, own: set[str]) -> Document:
    """The parts that take the rows, which a fit with none passes on as they were."""
    document: Document = {
        "model": write_model(fit.data),
        "probe": write_probe(fit.data),
        "vectors": list(vector_columns(fit.data.spec).items()),
        "fingerprint": vars(Fingerprint.of(fit.data)),
    }
    if "sandwich" in own:
        document["robust"] = write_sandwich(fit)
    if isinstance(fit, Fitted):
        document |= {"grid": write_grid(fit), "smearing": log_smearing(fit)}
    return document


def _common(document: Document, functions: Mapping[str, Any], dialect: Dialect) -> dict[str, Any]:
    """The fields that the fit had, of those that any kind may have. They hold no rows."""
    data = read_model(record(document["model"]), functions, dialect)
    family = read_family(document.get("family"))
    spec = replace(data.spec, response_reader=family.response_reader)
    smearing = None if document.get("smearing") is None else number(document["smearing"])
    known = replace(read_grid(document, data.design), smearing=smearing)
    data = replace(data, spec=spec, remembered=known)
    common: dict[str, Any] = {"data": data}
    if "estimates" in document:
        common["estimates"] = read_estimates(record(document["estimates"]), family)
    if "robust" in document:
        common["sandwich"] = read_sandwich(document, data)
    if "notes" in document:
        common["notes"] = texts(document["notes"])
    return common
