"""Write OTLP JSON files."""

import json

START_NS = 1_800_000_000_000_000_000


def trace_id(number):
    return f"{number:032x}"


def attributes(values):
    def wrapped(value):
        if isinstance(value, dict):
            return value
        kind = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}[type(value)]
        return {kind: str(value) if kind == "intValue" else value}

    return [{"key": key, "value": wrapped(value)} for key, value in values.items()]


def span(number, parent=None, values=None, *, trace=1, name="work", ms=None, error=False):
    """A span lies inside those with lower numbers, unless `ms` gives its start and end."""
    start_ms, end_ms = ms or (number, 1000 - number)
    written = {
        "traceId": trace_id(trace),
        "spanId": f"{number:016x}",
        "name": name,
        "kind": 1,
        "startTimeUnixNano": str(START_NS + start_ms * 10**6),
        "endTimeUnixNano": str(START_NS + end_ms * 10**6),
        "attributes": attributes(values or {}),
        "status": {"code": 2, "message": "CANARY-STATUS"} if error else {},
    }
    return written | ({"parentSpanId": f"{parent:016x}"} if parent else {})


def chat(input_tokens=None, output_tokens=None, model="m-1", **usage):
    counts = {"input_tokens": input_tokens, "output_tokens": output_tokens} | usage
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "acme",
        "gen_ai.request.model": model,
        "gen_ai.input.messages": "CANARY-PROMPT",
    } | {f"gen_ai.usage.{name}": count for name, count in counts.items() if count is not None}


def tool(name="search"):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.result": "CANARY-OUT"}


def agent(name="planner"):
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}


def small_trace(trace=1, root=None):
    """An agent that asks a model, calls a tool and asks again. Children come first, as exporters write them."""
    return [
        span(2, 1, chat(100, 10), trace=trace, ms=(10, 100)),
        span(3, 1, tool(), trace=trace, ms=(100, 300)),
        span(4, 1, chat(200, 20), trace=trace, ms=(300, 900)),
        span(1, None, agent() | (root or {}), trace=trace),
    ]


def export(spans, resource=None):
    described = {"attributes": attributes({"service.name": "shop"} | (resource or {}))}
    return {"resourceSpans": [{"resource": described, "scopeSpans": [{"scope": {"name": "t"}, "spans": spans}]}]}


def lines(*batches, resource=None):
    return "".join(json.dumps(export(spans, resource), separators=(",", ":")) + "\n" for spans in batches)


def write_traces(path, *batches, resource=None):
    path.write_text(lines(*batches, resource=resource))
    return path
