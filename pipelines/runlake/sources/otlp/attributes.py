"""Which attributes are kept, and the labels that `--map` takes from any."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from runlake.sources.fields import field_value
from runlake.sources.otlp.wire import Attribute, value_of

LONGEST_NAME = 200

# All else is content. What these mean is in sql/staging/otlp.
KEPT = frozenset(
    """
    gen_ai.operation.name llm.request.type traceloop.span.kind openinference.span.kind logfire.span_type
    gen_ai.agent.name agent.name agent_name traceloop.entity.name gen_ai.tool.name tool.name
    gen_ai.response.model gen_ai.request.model llm.model_name
    gen_ai.provider.name gen_ai.system llm.provider llm.system
    gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.token_count.prompt
    gen_ai.usage.output_tokens gen_ai.usage.completion_tokens llm.token_count.completion
    gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens gen_ai.usage.details.cached_tokens
    gen_ai.usage.details.cache_read_tokens llm.token_count.prompt_details.cache_read
    gen_ai.usage.cache_creation.input_tokens gen_ai.usage.cache_creation_input_tokens
    gen_ai.usage.cache_write.input_tokens gen_ai.usage.cache_write_input_tokens
    llm.token_count.prompt_details.cache_write
    gen_ai.usage.cost llm.cost.total operation.cost
    error.type
    """.split()  # noqa: SIM905
)


def kept(attributes: Iterable[Attribute]) -> dict[str, Any]:
    found = {}
    for attribute in attributes:
        if attribute.key in KEPT:
            value = value_of(attribute)
            if isinstance(value, str):
                value = value[:LONGEST_NAME] or None
            if value is not None and not isinstance(value, dict):
                found[attribute.key] = value
    return found


def mapped(field: str, attributes: Iterable[Attribute]) -> Any:
    """An attribute's value, or a value inside one that is a map or holds JSON, as in `metadata.case`."""
    for attribute in attributes:
        if attribute.key == field:
            return value_of(attribute)
        if field.startswith(attribute.key + "."):
            outer = value_of(attribute)
            with suppress(msgspec.DecodeError, RecursionError):
                outer = msgspec.json.decode(outer) if isinstance(outer, str) else outer
            if (inner := field_value(outer, field[len(attribute.key) + 1 :])) is not None:
                return inner
    return None
