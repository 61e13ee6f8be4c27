"""What a file holds of a fit from feols or ivreg, besides the fields of every kind."""

from dataclasses import replace
from typing import Any

from linreg.design.frame import ResponseReader
from linreg.design.model_data import ModelData
from linreg.fitting.estimates import Estimates
from linreg.kinds.panels.effects import AbsorbedEffects
from linreg.kinds.panels.singletons import SINGLETON, SingletonDropper
from linreg.kinds.panels.terms import PanelDesign
from linreg.storage.container import Document, record, records, require
from linreg.storage.values import ANY_SIZE, array, count, number, text, texts

NORMS = ("residual_norm", "null_norm", "within_norm")


def written(fit: Any) -> Document:
    effects = fit.effects
    return {
        **{
            name: getattr(fit, name) for name in (*NORMS, "bread_root", "endogenous", "instruments")
        },
        "mean_error": fit.mean_error,
        "tests": [{"name": name, "values": values} for name, values in fit.tests.items()],
        "effects": effects
        and vars(effects) | {"by_level": [{"values": values} for values in effects.by_level]},
    }


def read_fields(fields: Document, data: ModelData, estimates: Estimates) -> dict[str, Any]:
    size, groups = len(estimates.coefficients), data.design.groups
    n_columns = len(data.design.names) - bool(groups)
    require(size == n_columns, "its coefficients are not those of its columns")
    return {
        **{name: number(fields[name]) for name in NORMS},
        **{name: texts(fields[name]) for name in ("endogenous", "instruments")},
        "known_mean_error": number(fields["mean_error"]),
        "data": _restored(data),
        "bread_root": array(fields, "bread_root", size, ANY_SIZE),
        "tests": {text(t["name"]): array(t, "values", 4) for t in records(fields["tests"])},
        "effects": _effects(record(fields["effects"]), data, size) if groups else None,
    }


def _effects(fields: Document, data: ModelData, size: int) -> AbsorbedEffects:
    slopes, entries = array(fields, "slopes", range(2, size + 3), size), records(fields["by_level"])
    require(len(entries) == len(data.design.groups), "its effects are not those of its formula")
    pairs = zip(entries, data.design.groups.values(), strict=True)
    by_level = [array(entry, "values", len(slopes), len(grouping)) for entry, grouping in pairs]
    rank = count(fields["rank"], data.tally.weighted)
    return AbsorbedEffects(slopes, by_level, rank, array(fields, "means", size + 1))


def _restored(data: ModelData) -> ModelData:
    """Rows that are given back lose their singletons as they are read, and only then."""
    reader, tally = ResponseReader(), data.tally
    if data.held is None:
        reader = SingletonDropper(tuple(data.design.groups))
    elif (dropped := data.held.rows.missing.get(SINGLETON)) is not None:
        tally = replace(tally, missing=tally.missing | {SINGLETON: int(dropped.sum())})
    spec = replace(data.spec, response_reader=reader)
    return replace(data, spec=spec, design=PanelDesign.of(data.design), tally=tally)
