"""Give a loaded fit its rows back, if they are the rows that it was fitted to."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from linreg.design.model_data import ModelData
from linreg.design.reading.many_chunks import learn_from_chunks
from linreg.design.reading.one_chunk import EvaluatedChunk
from linreg.design.specification import ROW_OPTIONS, Specification
from linreg.errors import LinregError, listed
from linreg.expressions.caller import Caller
from linreg.expressions.conform import has_stand_ins, is_stand_in
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.values import positions_in, same_values
from linreg.sources import as_source
from linreg.sources.columns import Coded, Column, Matrix
from linreg.sources.memory import Memory
from linreg.sources.source import Source, readable, unreadable
from linreg.storage.container import Document, pairs, record
from linreg.storage.fingerprint import Fingerprint
from linreg.storage.learned import AcrossRows
from linreg.storage.values import text, texts


def vector_columns(spec: Specification) -> dict[str, str]:
    """For each array that the user gave, the column in which `load` will look for it."""
    spec, source = replace(spec.as_given(), gaps=spec.gaps), spec.source
    added = source.added if isinstance(source, Memory) else {}
    by_option = {f"({name})": spec.shown.get(name, name) for name in ROW_OPTIONS}
    keys = unreadable([*spec.columns, "(subset)"], source)
    used = spec.scope.looked_up_in(spec.expressions)
    return {
        key: (key in added and column_like(added[key], source))
        or unused_name(by_option.get(key, key.rpartition("$")[2]), source)
        for key in keys
        if key in used and not key.startswith("(gaps in ")
    }


def column_like(vector: Column, source: Source, rows: Any = lambda column: column) -> str | None:
    """The name of a column that has the vector's values in these rows, as after weights=df.w."""
    for name in source.names if isinstance(source, Memory) else ():
        with suppress(LinregError):
            column = source.first([name], lambda chunk: chunk.columns[name])  # noqa: B023
            is_alike = type(column) is type(vector) and not isinstance(column, Matrix)
            if is_alike and same_values(rows(column), vector).all():
                return name
    return None


def unused_name(name: str, source: Source) -> str:
    while name in readable(source):
        name += "_"
    return name


def with_rows(data: ModelData, fields: Document, given: Any) -> ModelData:
    vectors = {text(key): text(column) for key, column in pairs(fields["vectors"])}
    fingerprint = Fingerprint.read(record(fields["fingerprint"]))
    spec = _with_lists(data.spec, texts(fields["model"].get("withheld", [])))
    spec = _on_source(spec, as_source(given), vectors)
    learned = {key: item for key, item in data.learned.items() if not isinstance(item, AcrossRows)}
    learned = _with_names(spec, learned)
    if "subset" in data.spec.options and "subset" not in spec.options:
        name = vectors.get(data.spec.options["subset"].text.strip("`"), "")
        how = f", or add the booleans as the column {name!r}" if name else ""
        way_out = f"The file does not say which rows subset= picked: pass only those rows{how}."
    elif any(map(_is_disguised, learned.values())):
        way_out = "Pass the same data with the same types, or only the rows that subset= picks."
    else:
        way_out = "Pass the same data. For other rows, use load(path).update(data=) or predict."
    try:
        if isinstance(spec.source, Memory):
            evaluator = Evaluator(spec.source.chunk(spec.columns), spec.scope, learned, whole=True)
            chunk = EvaluatedChunk(spec, evaluator)
            restored = ModelData(spec, data.design, learned, data.tally, chunk.frame(data.design))
            tally = chunk.tally
            restored = replace(restored, tally=replace(data.tally, missing=tally.missing))
        else:
            restored = ModelData(spec, data.design, learned, data.tally, None)
        difference = fingerprint.difference(restored, data.tally.complete)
    except LinregError as error:
        difference = str(error).rstrip(".")
    if difference:
        raise other_rows(difference, way_out)
    return restored


def _with_names(spec: Specification, learned: Learned) -> Learned:
    """Each withheld list of levels gets its names back, if the rows show that whole list again."""
    fresh = {key: item for key, item in learned.items() if not _is_disguised(item)}
    if not (withheld := learned.keys() - fresh.keys()):
        return learned
    with suppress(LinregError):  # the selected rows alone may have too few levels for a call
        if isinstance(source := spec.source, Memory):
            EvaluatedChunk(spec, Evaluator(source.chunk(spec.columns), spec.scope, fresh, True))
        else:
            fresh, _ = learn_from_chunks(spec, None, fresh)
    return learned | {k: fresh[k] for k in withheld if _stands_for(learned[k], fresh.get(k))}


def _is_disguised(item: Any) -> bool:
    levels = item.levels if isinstance(item, Coded) else item
    return isinstance(levels, tuple) and has_stand_ins(levels)


def _stands_for(old: Any, new: Any) -> bool:
    if isinstance(old, Coded) and isinstance(new, Coded):
        return old.kind == new.kind and _stands_for(old.levels, new.levels)
    if not (isinstance(old, tuple) and isinstance(new, tuple)) or len(old) != len(new):
        return False
    return all(at == i or is_stand_in(old[i]) for i, at in enumerate(positions_in(new, old)))


def _with_lists(spec: Specification, withheld: tuple[str, ...]) -> Specification:
    """With the caller's lists of these names. The fingerprint will tell if they have changed."""
    spec = spec.with_lists(withheld, Caller())
    if lacking := [name for name in withheld if name not in spec.scope.constants]:
        raise LinregError(
            f"The file leaves out the list {listed(lacking)}, which may identify rows. Give a "
            "variable of that name the same values, and call load(path, data=) again."
        )
    return spec


def other_rows(difference: str, way_out: str) -> LinregError:
    return LinregError(f"These are not the same rows that were fitted: {difference}. {way_out}")


def _on_source(spec: Specification, source: Source, vectors: dict[str, str]) -> Specification:
    """What only chose the rows may be lacking, if the data are just those rows."""
    if isinstance(source, Memory):
        found = {k: source.column(name) for k, name in vectors.items() if name in readable(source)}
        source = source.with_columns(found, source.index)
    known = readable(source) | set(source.added if isinstance(source, Memory) else ())
    at_hand = [node for node in spec.complete_in if known >= {*spec.scope.columns_of((node,))}]
    options = dict(spec.options)
    if "subset" in options and not known >= {*spec.scope.columns_of((options["subset"],))}:
        del options["subset"]
    spec = replace(spec, source=source, options=options, complete_in=tuple(at_hand))
    if lacking := [name for name in spec.columns if name not in known]:
        if arrays := {_unwrapped(key): vectors[key] for key in lacking if key in vectors}:
            raise given_as_array(arrays)
        raise LinregError(f"data has no column {listed(map(repr, lacking))}, which the fit used.")
    return spec


def _unwrapped(key: str) -> str:
    return key[1:-1] if key.startswith("(") else key


def given_as_array(columns: dict[str, str]) -> LinregError:
    assigned = ", ".join(
        f"{name}=..." if name.isidentifier() else f"**{{{name!r}: ...}}"
        for name in columns.values()
    )
    return LinregError(
        f"{listed(columns)} came from outside the data, and the file holds no values for rows. "
        f"Add the values to a table in memory, as in load(path, data=df.assign({assigned}))."
    )
