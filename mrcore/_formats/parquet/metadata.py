"""What other tools keep in a Parquet file's metadata, which must stay true when the rows are moved or left out."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from mrcore._formats.parquet.annotations import with_annotation
from mrcore._native.columns.model import Field
from mrcore._tuples import NamedTuple

PANDAS, GEO = b"pandas", b"geo"
# GeoParquet's other facts about a column, such as its `bbox`, are of the rows of one file.
LASTING_GEO_FACTS = ("encoding", "crs", "edges", "epoch", "covering")


class RangeIndex(NamedTuple):
    """The labels of a pandas frame's rows, where they are evenly spaced and so are stored in no column."""

    name: str | None
    start: int
    step: int
    level: int  # This is its place among the levels of the frame's index.

    @property
    def label(self) -> str:
        """pandas has this name for the column of a level that has none."""
        return f"__index_level_{self.level}__"


def parsed(entries: Mapping[bytes, bytes], key: bytes) -> dict[str, Any]:
    """Gives an entry that is a JSON object, and otherwise an empty one."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(entries.get(key, b"{}")), dict):
            return value
    return {}


def range_indexes(table: Field, rows: int) -> list[RangeIndex]:
    """A range of another length than the file is stale, and pandas too passes over it."""
    levels, ranges = parsed(table.entries, PANDAS).get("index_columns"), []
    for level, index in enumerate(levels if isinstance(levels, list) else ()):
        match index:
            case {"kind": "range", "start": int(start), "stop": int(stop), "step": int(step)}:
                name = None if index.get("name") is None else str(index["name"])
                if step and max(map(abs, (start, stop, step))) < 2**63 and max(-((start - stop) // step), 0) == rows:
                    ranges.append(RangeIndex(name, start, step, level))
    return ranges


def only_counts_rows(table: Field, ranges: Sequence[RangeIndex]) -> bool:
    return list(ranges) == [(None, 0, 1, 0)] and len(parsed(table.entries, PANDAS)["index_columns"]) == 1


def with_index_column(table: Field, index: RangeIndex) -> Field:
    """Adds the labels as a last column, and tells pandas to take them from there."""
    pandas, is_free = parsed(table.entries, PANDAS), all(index.name != column.name for column in table.children)
    field = Field("l", index.name if is_free and index.name is not None else index.label)
    column = {"name": index.name, "field_name": field.name, "pandas_type": "int64", "numpy_type": "int64"}
    pandas["index_columns"][index.level] = field.name
    pandas["columns"] = [*pandas.get("columns", ()), column | {"metadata": None}]
    table = table.with_entries(table.entries | {PANDAS: json.dumps(pandas).encode()})
    return table._replace(children=(*table.children, field))


def with_row_count(table: Field, rows: int) -> Field:
    """An index that is still a range only counts the rows."""
    match pandas := parsed(table.entries, PANDAS):
        case {"index_columns": [{"kind": "range", "stop": stop} as index]} if stop != rows:
            index.update(start=0, stop=rows, step=1)
            return table.with_entries(table.entries | {PANDAS: json.dumps(pandas).encode()})
    return table


def with_geo_annotations(table: Field, entries: Mapping[bytes, bytes]) -> Field:
    """Moves what GeoParquet says of each column to its field, so that it goes where the column does."""
    geo, children = parsed(entries, GEO), []
    columns = geo["columns"] if isinstance(geo.get("columns"), dict) else {}
    for field in table.children:
        if isinstance(column := columns.get(field.name), dict):
            facts = {key: column[key] for key in LASTING_GEO_FACTS if key in column}
            facts |= {"version": geo.get("version"), "is_primary": field.name == geo.get("primary_column")}
            field = with_annotation(field, type=field.annotation.get("type", "GEOMETRY"), geo=facts)
        children.append(field)
    return with_geo_entry(table._replace(children=tuple(children)))


def with_geo_entry(table: Field) -> Field:
    """Describes the table's geometries as GeoParquet does, in which an empty list of types means any."""
    columns = {field.name: facts for field in table.children if (facts := field.annotation.get("geo"))}
    if not columns:
        return table
    primary = max(columns, key=lambda name: columns[name]["is_primary"])
    described = {name: described_geometry(facts, table.children) for name, facts in columns.items()}
    geo = {"version": columns[primary]["version"], "primary_column": primary, "columns": described}
    return table.with_entries(table.entries | {GEO: json.dumps(geo).encode()})


def described_geometry(facts: Mapping[str, Any], fields: Sequence[Field]) -> dict[str, Any]:
    described = {key: facts[key] for key in LASTING_GEO_FACTS if key in facts}
    described["geometry_types"] = []
    match described.get("covering"):
        case {"bbox": {"xmin": [name, _]}} if any(field.name == name for field in fields):
            return described
    described.pop("covering", None)
    return described
