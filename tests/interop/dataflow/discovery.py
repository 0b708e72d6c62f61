"""Checks requests against Google's published description of the Dataflow API."""

import json
import re
from datetime import datetime
from importlib.resources import files

DOCUMENT = json.loads(
    (files("googleapiclient") / "discovery_cache/documents/dataflow.v1b3.json").read_text()
)
KINDS = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int}


class Violation(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Violation(message)


def check(value, schema, where):
    """Stricter than the service: it refuses nulls, and deprecated and read-only fields."""
    require(not schema.get("deprecated") and not schema.get("readOnly"), f"{where} may not be set")
    schema = DOCUMENT["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if schema["type"] == "any":
        return
    kinds = (int, float) if schema["type"] == "number" else (KINDS[schema["type"]],)
    require(type(value) in kinds, f"{where} must be of type {schema['type']}")
    require(value in schema.get("enum", [value]), f"{where} cannot be {value}")
    if schema.get("format") == "int64":
        require(re.fullmatch(r"-?\d+", value), f"{where} must be digits")
    elif schema.get("format") == "int32":
        require(abs(value) < 2**31, f"{where} is too large")
    elif schema.get("format") == "google-datetime":
        require(datetime.fromisoformat(value).tzinfo, f"{where} needs a time zone")
    elif schema["type"] == "array":
        for index, item in enumerate(value):
            check(item, schema["items"], f"{where}[{index}]")
    elif schema["type"] == "object":
        for name, member in value.items():
            inner = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
            require(inner, f"{where}.{name} is not a field")
            check(member, inner, f"{where}.{name}")


def methods(resource=DOCUMENT):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from methods(inner)


def check_request(verb, path, query, body):
    """Returns the method's description and the parameters in the path."""
    for method in methods():
        pattern = re.sub(r"\{\+?(\w+)\}", r"(?P<\1>[^/:]+)", method["path"])
        found = re.fullmatch("/" + pattern, path)
        if found and method["httpMethod"] == verb:
            break
    else:
        raise Violation(f"there is no method {verb} {path}")
    for name, value in query.items():
        parameter = method["parameters"].get(name, {})
        require(parameter.get("location") == "query", f"{method['id']} has no parameter {name}")
        check(int(value) if parameter["type"] == "integer" else value, parameter, name)
    require((body is not None) == ("request" in method), f"{method['id']} has the wrong body")
    if body is not None:
        check(body, method["request"], "request")
    return method, found.groupdict()
