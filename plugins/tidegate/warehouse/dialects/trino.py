"""Where Trino differs from DuckDB."""

from sqlglot import exp

from tidegate.warehouse.dialects.base import Dialect, Type
from tidegate.warehouse.dialects.casts import FLOATS
from tidegate.warehouse.dialects.regexes import rewritten


class TrinoDialect(Dialect):
    name = "trino"
    title = "Trino"

    def matches(self, text: str, pattern: str, *, whole: bool = False) -> str:
        return f"regexp_like({text}, {self.literal(rewritten(pattern, java=True, whole=whole))})"

    def extracted(self, text: str, pattern: str, group: int) -> str:
        return f"regexp_extract({text}, {self.literal(rewritten(pattern, java=True))}, {group})"

    def hashed(self, text: str) -> str:
        return f"from_big_endian_64(xxhash64(to_utf8({text})))"

    def number(self, text: str, kind: exp.DataType) -> str:
        exact = text if kind.is_type(*FLOATS, Type.DECIMAL) else f"TRY_CAST({text} AS DECIMAL(38, 18))"
        return f"TRY_CAST({exact} AS {self.sql(kind)})"

    def on_datatype(self, node: exp.DataType) -> None:
        """A timestamp has milliseconds unless it asks for more."""
        if node.is_type(Type.TIMESTAMP, Type.TIMESTAMPNTZ, Type.TIMESTAMPTZ) and not node.expressions:
            node.set("expressions", [exp.DataTypeParam(this=exp.Literal.number(6))])

    def on_cast(self, node: exp.Cast) -> str | None:
        if node.to.is_type(*exp.DataType.TEXT_TYPES) and isinstance(node.this, exp.Column):
            # A plain cast writes 135.7 as 1.357E2. The planner settles the CASE, so it costs nothing a row.
            value = self.sql(node.this)
            is_float = f"typeof({value}) IN ('double', 'real') AND {value} IS NOT NULL"
            return f"CASE WHEN {is_float} THEN format('%s', {value}) ELSE {self.text(value)} END"
        return super().on_cast(node)

    def on_attimezone(self, node: exp.AtTimeZone) -> str | None:
        """Trino keeps the zone, where DuckDB drops it. Sessions are in UTC."""
        return f"CAST({self.sql(node)} AS TIMESTAMP(6))" if node.args["zone"].name == "UTC" else None

    def on_avg(self, node: exp.Avg) -> None:
        """The mean of decimals would be rounded to their own scale."""
        if not isinstance(node.this, exp.Distinct):
            node.set("this", exp.cast(node.this, Type.DOUBLE))

    def on_bitwisexoragg(self, node: exp.BitwiseXorAgg) -> str | None:
        """Of hashes it makes a digest that ignores the order of rows, which is what `checksum` is."""
        value = self.sql(node.this)
        return f"from_big_endian_64(checksum({value}))" if value.startswith("from_big_endian_64(xxhash64(") else None
