"""Validate rendered requests against the types of the providers' official SDKs.

The input is JSON Lines of {"name": ..., "format": ..., "request": {...}}.
The exit status is 1 if the types reject any message, or if there is no request.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from anthropic.types.beta import BetaMessageParam, BetaTextBlockParam
from google.genai.types import Content
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

# Each format has a field for its history and may have some for its system prompt.
FIELDS = {
    "openai-chat": ["messages"],
    "openai-responses": ["input"],
    "anthropic": ["messages", "system"],
    "gemini": ["contents", "systemInstruction", "system_instruction"],
}
TYPES: dict[tuple[str, str], Any] = {
    ("openai-chat", "messages"): ChatCompletionMessageParam,
    ("openai-responses", "input"): ResponseInputItemParam,
    ("anthropic", "messages"): BetaMessageParam,
    ("anthropic", "system"): str | list[BetaTextBlockParam],
}
SHOWN = 10


def eager(schema: Any, extra: str) -> Any:
    """Copy a pydantic schema so that one call validates all of a value."""
    if isinstance(schema, list | tuple):
        return type(schema)(eager(item, extra) for item in schema)
    if not isinstance(schema, dict):
        return schema
    kind = schema.get("type")
    if kind == "model":
        # The SDKs also take response objects, whose lenient classes would pass JSON
        # that the request types reject.
        ref = {"ref": schema["ref"]} if "ref" in schema else {}
        return {"type": "is-instance", "cls": schema["cls"], **ref}
    copy = {key: eager(value, extra) for key, value in schema.items()}
    if kind == "generator":
        # Pydantic checks an Iterable only as it is read. Reading it afterwards is too
        # late, because a union has by then chosen a member without seeing the items.
        copy["type"] = "list"
    elif kind == "typed-dict":
        copy["extra_behavior"] = extra
    return copy


@cache
def validator(format_: str, field: str) -> Callable[[str], object]:
    """Return a function that raises ValidationError if some JSON is not of the type."""
    if format_ == "gemini":
        # JSON mode reads bytes as base64. These types always reject unknown keys.
        return Content.model_validate_json
    # Only Chat Completions ignores unknown keys, and recorded conversations have some.
    extra = "ignore" if format_ == "openai-chat" else "forbid"
    schema = SchemaValidator(eager(TypeAdapter(TYPES[format_, field]).core_schema, extra))
    return lambda text: schema.validate_python(json.loads(text), strict=True)


def pieces(format_: str, request: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Yield the field, place and value of each message and of the system prompt."""
    history, *prompts = FIELDS[format_]
    for index, message in enumerate(request[history]):
        yield history, f"{history}[{index}]", message
    for field in prompts:
        if field in request:
            yield field, field, request[field]


def explain(error: ValidationError) -> str:
    """Give the errors of the union member that comes closest to fitting."""
    errors = error.errors(include_url=False)
    # A wrong type or role shows that the value was never meant to be that member.
    others = {
        e["loc"][:-1]
        for e in errors
        if e["loc"][-1:] in [("type",), ("role",)] and e["type"] in ("literal_error", "extra_forbidden")
    }
    meant = [
        e
        for e in errors
        if e["type"] != "is_instance_of" and not any(e["loc"][: len(other)] == other for other in others)
    ]
    reasons = []
    for e in sorted(meant or errors, key=lambda e: -len(e["loc"]))[:3]:
        place = ".".join(str(step) for step in e["loc"] if "[" not in str(step))
        reasons.append(f"{place}: {e['msg'][:100]}")
    return "; ".join(reasons)


def main() -> int:
    """Check the file that the command line names, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    args = parser.parse_args()

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    seen: set[tuple[str, str, str]] = set()
    with args.file.open(encoding="utf-8") as lines:
        for line in filter(str.strip, lines):
            case = json.loads(line)
            format_ = case["format"]
            count = counts[format_]
            count["requests"] += 1
            for field, place, value in pieces(format_, case["request"]):
                count["messages"] += 1
                text = json.dumps(value, sort_keys=True)
                if (format_, field, text) in seen:
                    continue
                seen.add((format_, field, text))
                count["distinct"] += 1
                try:
                    validator(format_, field)(text)
                except ValidationError as error:
                    count["rejected"] += 1
                    if count["rejected"] <= SHOWN:
                        print(f"{case['name']} ({format_}) {place}: {explain(error)}")
                        print(f"    {text[:200]}")

    for format_, count in sorted(counts.items()):
        totals = (f"{count[key]} {key}" for key in ("requests", "messages", "distinct", "rejected"))
        print(f"{format_}: {', '.join(totals)}")
    if not counts:
        print("The file holds no requests.")
    return int(not counts or any(count["rejected"] for count in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
