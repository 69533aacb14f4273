"""Where Postgres differs from DuckDB."""

from typing import Any

from sqlglot import exp

from tidegate.warehouse.dialects.base import Dialect, Type
from tidegate.warehouse.dialects.regexes import rewritten

_BITS = {Type.SMALLINT: 15, Type.INT: 31, Type.BIGINT: 63}
#: The least and the greatest size of each float. Postgres raises an error outside them.
_RANGES = {Type.DOUBLE: ("5e-324", "1.7976931348623157e308"), Type.FLOAT: ("2e-45", "3.4028234e38")}


class PostgresDialect(Dialect):
    name = "postgres"
    title = "Postgres"

    def matches(self, text: str, pattern: str, *, whole: bool = False) -> str:
        return f"(({text}) ~ {self.literal(rewritten(pattern, java=False, whole=whole))})"

    def extracted(self, text: str, pattern: str, group: int) -> str:
        own = rewritten(pattern, java=False)
        if not group:
            flag = "(?i)" if own.startswith("(?i)") else ""
            own = f"{flag}({own.removeprefix(flag)})"
        return f"(regexp_match({text}, {self.literal(own)}))[{group or 1}]"

    def hashed(self, text: str) -> str:
        return f"hashtextextended({text}, 0)"

    def number(self, text: str, kind: exp.DataType) -> str:
        exact, target = f"CAST({text} AS NUMERIC)", self.sql(kind)
        if kind.this in _RANGES:
            least, most = _RANGES[kind.this]
            return (
                f"CASE WHEN abs({exact}) < {least} THEN 0 WHEN abs({exact}) <= {most} THEN CAST({exact} AS {target})"
                f" ELSE CAST(sign({exact}) AS {target}) * CAST('Infinity' AS {target}) END"
            )
        if kind.this in _BITS:
            fits = f"round({exact}) BETWEEN {-(2 ** _BITS[kind.this])} AND {2 ** _BITS[kind.this] - 1}"
        else:
            precision, scale, *_ = [*(int(size.name) for size in kind.expressions), 0, 0]
            fits = f"abs(round({exact}, {scale})) < 1e{(precision or 38) - scale}"
        return f"CASE WHEN {fits} THEN CAST({exact} AS {target}) END"

    def on_isnan(self, node: exp.IsNan) -> str:
        return f"(CAST({self.sql(node.this)} AS DOUBLE PRECISION) = 'NaN')"

    def on_isinf(self, node: exp.IsInf) -> str:
        return f"(abs(CAST({self.sql(node.this)} AS DOUBLE PRECISION)) = 'Infinity')"

    def on_round(self, node: exp.Round) -> str:
        """Postgres rounds a float's half to even, and to no given place."""
        places = node.args.get("decimals")
        return f"round(CAST({self.sql(node.this)} AS NUMERIC), {self.sql(places) if places else 0})"

    def on_like(self, node: Any) -> str | None:
        """To DuckDB a backslash is a character like any other."""
        return None if isinstance(node.parent, exp.Escape) else f"({self.sql(node)} ESCAPE '')"

    on_ilike = on_like

    def on_subquery(self, node: exp.Subquery) -> None:
        if isinstance(node.parent, exp.From | exp.Join) and isinstance(node.this, exp.Query) and not node.alias:
            node.set(
                "alias", exp.TableAlias(this=exp.to_identifier(f"unnamed_{node.parent.index or 0}{node.parent.key}"))
            )

    def on_greatest(self, node: Any) -> None:
        """Postgres skips nulls as DuckDB does."""

    on_least = on_greatest
