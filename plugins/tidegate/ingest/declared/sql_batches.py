"""A database's rows as Arrow batches, with no value changed.

dlt's own conversion fails on intervals and on decimals of no stated scale, and gives local times a time zone.
"""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import dlt
import msgspec
import pyarrow as pa
import sqlalchemy as sa
from dlt.sources.sql_database import TableLoader

MAX_DIGITS = 38
ARROW_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    date: pa.date32(),
    time: pa.time64("us"),
}
LOCAL_TIME = {"data_type": "timestamp", "timezone": False}
JSON = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


class ExactLoader(TableLoader):
    def _convert_result(self, result: Any, backend_kwargs: dict[str, Any]) -> Iterator[Any]:
        scales = [column[5] for column in result.cursor.description]
        for rows in result.partitions(self.chunk_size):
            columns = zip(self.table.c, zip(*rows, strict=True), scales, strict=True)
            batch = pa.table({column.name: self._array(column, values, scale) for column, values, scale in columns})
            local: Any = {field.name: LOCAL_TIME.copy() for field in batch.schema if field.type == pa.timestamp("us")}
            yield dlt.mark.with_hints(batch, dlt.mark.make_hints(columns=local)) if local else batch

    def _array(self, column: sa.Column[Any], values: Sequence[Any], scale: int | None) -> pa.Array:
        kinds = set(map(type, values)) - {type(None)}
        if not kinds and isinstance(column.type, sa.types.NullType):
            return pa.nulls(len(values))
        if kinds == {int, float} and all(float(value) == value for value in values if type(value) is int):
            kinds = {float}
        kind = _declared_kind(column) if not kinds else kinds.pop() if len(kinds) == 1 else object
        arrow_type = ARROW_TYPES.get(kind)
        if kind is datetime:
            zoned = any(value and value.tzinfo for value in values) or getattr(column.type, "timezone", False)
            arrow_type = pa.timestamp("us", "UTC" if zoned else None)
        elif kind is Decimal:
            # A cursor must stay a number, since text sorts 10 before 9.
            scale = (
                9 if scale is None and column is self.cursor_column else getattr(column.type, "scale", None) or scale
            )
            arrow_type = pa.decimal128(MAX_DIGITS, scale) if scale is not None and 0 <= scale < MAX_DIGITS else None
        if arrow_type is None:
            return pa.array(map(_text, values), pa.string())
        return pa.array(values, arrow_type)


def _declared_kind(column: sa.Column[Any]) -> type:
    try:
        return column.type.python_type
    except NotImplementedError:
        return object


def _text(value: Any) -> str | None:
    match value:
        case None:
            return None
        case Decimal():
            return format(value, "f")
        case dict() | list():
            return JSON.encode(value).decode()
    return str(value)
