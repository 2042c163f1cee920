"""Validates JSON against one schema of an OpenAPI document, with the jsonschema library.

    validate.py DOCUMENT SCHEMA_NAME VALUES_AS_A_JSON_LIST

It prints a JSON list that says of each value whether it is valid.
"""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]

document, name, values = sys.argv[1:]
schema = {"$ref": f"#/components/schemas/{name}", "components": json.loads(Path(document).read_text())["components"]}
validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
print(json.dumps([validator.is_valid(value) for value in json.loads(values)]))
