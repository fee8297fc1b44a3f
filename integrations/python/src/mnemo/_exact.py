"""JSON whose numbers stay exact."""

from decimal import Decimal
from typing import Any

import simplejson


def dumps(value: object) -> str:
    return simplejson.dumps(value, allow_nan=False, use_decimal=True, namedtuple_as_object=False)


def loads(text: str | bytes) -> Any:
    """A number becomes an int or a float if that is written the same way, and otherwise a Decimal."""
    return simplejson.loads(text, parse_float=_float, parse_int=_int)


def _float(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text else Decimal(text)


def _int(text: str) -> int | Decimal:
    return Decimal(text) if text == "-0" else int(text)
