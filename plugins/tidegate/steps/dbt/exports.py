"""Refuses a model that would hand its rows to readers before the gate has judged them."""

import re
from typing import Any

from tidegate.errors import TidegateError

EXPORT = re.compile(r"\bcopy\b[^;]*\bto\s+(program\s+)?['{]|\bexport\s+(data|database)\b", re.IGNORECASE)


def refuse_exports(node: Any) -> None:
    hooks = [*node.config.pre_hook, *node.config.post_hook]
    if node.config.materialized == "external" or any(EXPORT.search(hook.sql) for hook in hooks):
        raise TidegateError(
            f"{node.name} writes a file when it is built, which is before its gate. Nothing was built, and the live "
            "marts are unchanged. Make it a plain table, and export that from a DAG that follows the marts' asset; "
            "or leave it out with `dbt: select:` in tidegate.yml."
        )
