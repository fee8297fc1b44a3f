"""Turns the filters of LangGraph's store into CEL, so that Mnemo applies them before a search's limit."""

import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

_ORDERINGS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_EQUALITIES = {"$eq": "==", "$ne": "!="}


def to_cel(subject: str, fields: Mapping[str, Any] | None) -> str:
    """A field that is missing counts as null."""
    return _all(_test(f"{subject}[?{_literal(k)}].orValue(dyn(null))", wanted) for k, wanted in (fields or {}).items())


def _all(tests: Iterable[str]) -> str:
    return " && ".join(tests) or "true"


def _test(subject: str, wanted: object) -> str:
    if isinstance(wanted, dict) and any(key.startswith("$") for key in wanted):
        return _all(_operator(subject, operator, operand) for operator, operand in wanted.items())
    if isinstance(wanted, dict):
        return f"type({subject}) == map && {to_cel(subject, wanted)}"
    if isinstance(wanted, list | tuple):
        members = _all(_test(f"{subject}[{i}]", member) for i, member in enumerate(wanted))
        return f"type({subject}) == list && size({subject}) == {len(wanted)} && {members}"
    return _operator(subject, "$eq", wanted)


def _operator(subject: str, operator: str, operand: Any) -> str:
    if operator in _EQUALITIES:
        return f"{subject} {_EQUALITIES[operator]} {_literal(operand)}"
    if operator in _ORDERINGS:
        return f"double({subject}) {_ORDERINGS[operator]} {_literal(float(operand))}"
    raise ValueError(f"Unsupported operator: {operator}")


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, int) and 2**63 <= value < 2**64:
        return f"{value}u"
    if isinstance(value, Decimal) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        value = float(value)
    # CEL reads JSON's escapes, except for the pairs that ensure_ascii makes.
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
