"""The mapping from any string to the name of an object. Go's client.NameFor is the same."""

import hashlib
import re

_PLAIN = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MAX_LENGTH = 63
_DIGEST_LENGTH = 32


def name_for(text: str) -> str:
    """Return a name or label value that stands for a text, such as an email address.

    A plain name stands for itself. Any other text gets a name with two hyphens in a row, which no plain name has,
    so nobody can choose a text that gives another's name.
    """
    if len(text) <= _MAX_LENGTH and _PLAIN.fullmatch(text):
        return text
    readable = "-".join(re.findall("[A-Za-z0-9]+", text)).lower()[: _MAX_LENGTH - _DIGEST_LENGTH - 2].rstrip("-")
    return f"{readable or 'x'}--{hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]}"
