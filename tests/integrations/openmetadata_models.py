"""Judges requests by OpenMetadata's own models: a line of JSON in, a line out. It runs in a process of its own."""

import json
import sys
from importlib import import_module
from types import ModuleType

from pydantic import ValidationError

MODELS = {
    "testDefinitions": ("createTestDefinition", "CreateTestDefinitionRequest"),
    "testCases": ("createTestCase", "CreateTestCaseRequest"),
    "testCaseResults": ("createTestCaseResult", "CreateTestCaseResult"),
}

if __name__ == "__main__":
    # The package's __init__ imports its whole client, and the models need only pydantic.
    sys.modules["metadata"] = ModuleType("metadata")
    sys.modules["metadata"].__path__ = [sys.argv[1]]
    for line in sys.stdin:
        kind, body = json.loads(line)
        module, name = MODELS[kind]
        try:
            getattr(import_module(f"metadata.generated.schema.api.tests.{module}"), name).model_validate(body)
            print("null", flush=True)
        except ValidationError as error:
            print(json.dumps(str(error)), flush=True)
