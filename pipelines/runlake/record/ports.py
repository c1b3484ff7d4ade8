"""Whether an input port takes every value that an output port may give, by their JSON Schemas."""

from typing import Any

_TYPE_NAMES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}


def misfit(given: Any, wanted: Any, place: str = "the value") -> str | None:
    """Why the schemas do not fit, or None. What the output leaves open is taken on trust."""
    if not (isinstance(given, dict) and isinstance(wanted, dict)):
        return None
    gives, takes = _types(given), _types(wanted)
    if takes and gives - takes - ({"integer"} if "number" in takes else set()):
        return f"{place} is {' or '.join(sorted(gives))}, where {' or '.join(sorted(takes))} is needed"
    if (allowed := _values(wanted)) and any(value not in allowed for value in _values(given)):
        return f"{place} has choices that the input lacks"
    offered, expected = _member(given, "properties", dict), _member(wanted, "properties", dict)
    for name in _member(wanted, "required", list) if "object" in gives else ():
        if str(name) not in offered and name not in _member(given, "required", list):
            return f'{place} lacks the required property "{name}"'
    inner = [(offered.get(name), schema, f'its property "{name}"') for name, schema in expected.items()]
    inner.append((given.get("items"), wanted.get("items"), f"an item of {place}"))
    return next(filter(None, (misfit(*pair) for pair in inner)), None)


def _member(schema: dict[str, Any], name: str, kind: type) -> Any:
    return schema[name] if isinstance(schema.get(name), kind) else kind()


def _values(schema: dict[str, Any]) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(_member(schema, "enum", list))


def _types(schema: dict[str, Any]) -> set[str]:
    if declared := schema.get("type"):
        return set(map(str, declared)) if isinstance(declared, list) else {str(declared)}
    return {_TYPE_NAMES.get(type(value), "object") for value in _values(schema)}
