"""The JSON Schema that editors use to complete and check specs: `python -m tidegate.specs.schema` rewrites it."""

import json
from pathlib import Path
from typing import Any

import msgspec

from tidegate.specs.written import WrittenSpec

SCHEMA_FILE = Path(__file__).with_name("spec.schema.json")


def spec_schema() -> dict[str, Any]:
    from great_expectations import expectations

    shapes = msgspec.json.schema(WrittenSpec)["$defs"]
    for name in ("WrittenSpec", "WrittenCheck"):
        shapes[name] |= {"title": name.removeprefix("Written"), "patternProperties": {"^x-": {}}}
    # Offered, not required: a project may have Expectations of its own.
    offered = [name for name in dir(expectations) if "Expect" in name and name != "Expectation"]
    shapes["WrittenCheck"]["properties"]["type"]["examples"] = offered
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **shapes.pop("WrittenSpec"), "$defs": shapes}


if __name__ == "__main__":
    SCHEMA_FILE.write_text(json.dumps(spec_schema(), indent=2) + "\n")
