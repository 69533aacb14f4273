"""Plain SQL: a GROUP BY for each key, and one scan for the rest. It gives counts and no samples."""

import duckdb

from benchmarks.contenders import Check, contend


def violations(check: Check) -> str:
    column = check.get("column")
    match check["kind"]:
        case "not_null":
            return f"count(*) - count({column})"
        case "length":
            return f"count_if(length({column}) NOT BETWEEN {check['min']} AND {check['max']})"
        case "in_set":
            return f"count_if({column} NOT IN ({', '.join(map(repr, check['values']))}))"
        case "regex":
            return f"count_if(NOT regexp_matches({column}, '{check['pattern']}'))"
        case "unique":
            key = ", ".join(check["columns"])
            return f"(SELECT count(*) FROM (SELECT 1 FROM raw.lfs GROUP BY {key} HAVING count(*) > 1))"
        case "has_columns":
            names = check["columns"]
            return f"(SELECT {len(names)} - count(*) FROM (DESCRIBE raw.lfs) WHERE column_name IN {names})"
    return f"count(*) < {check['rows']}"


def failed_checks(database: str, checks: list[Check]) -> list[str]:
    with duckdb.connect(database, read_only=True) as connection:
        (counts,) = connection.execute(f"SELECT {', '.join(map(violations, checks))} FROM raw.lfs").fetchall()
    return [check["id"] for check, count in zip(checks, counts, strict=True) if count]


contend(failed_checks)
