"""One call to the cluster, and when it is sent again.

Everything that the package does is written once, as a Plan: a generator that yields what to send or how long to
pause, and gets the response. Client and AsyncClient differ only in how they carry that out.
"""

import re
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias, TypeVar

import httpx2
from pydantic import BaseModel

from . import _exact, errors

T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    params: Mapping[str, str | int | None] = field(default_factory=dict)
    body: object = None
    headers: Mapping[str, str] = field(default_factory=dict)

    def request(self, http: httpx2.Client | httpx2.AsyncClient) -> httpx2.Request:
        return http.build_request(
            self.method,
            self.path,
            params=present(self.params),
            content=None if self.body is None else _exact.dumps(self.body),
            headers={"Content-Type": "application/json", **self.headers},
        )


Outcome: TypeAlias = httpx2.Response | httpx2.RequestError | None
Plan: TypeAlias = Generator[Call | float, Outcome, T]

# The seconds between the tries of one call, unless the answer asks for more.
PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0)

_REFUSALS = {cls.__name__.removesuffix("Error"): cls for cls in errors.RefusedError.__subclasses__()}
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


def read(call: Call) -> Plan[Any]:
    try:
        return (yield from write(call, repeatable=True))
    except errors.UncertainError as error:
        raise errors.UnavailableError(*error.args) from error.__cause__


def write(call: Call, *, repeatable: bool) -> Plan[Any]:
    """Sends a call again if it surely had no effect, or if having it twice does no harm."""
    doubt: errors.UncertainError | None = None
    for pause in (*PAUSES, None):
        outcome = yield call
        assert outcome is not None
        if isinstance(outcome, httpx2.Response) and outcome.is_success:
            return _exact.loads(outcome.content)
        error = failure_of(outcome)
        if isinstance(error, errors.UncertainError):
            doubt, again = error, repeatable
        else:
            again = isinstance(error, errors.BusyError | errors.UnavailableError)
        if not again or pause is None:
            break
        asked = outcome.headers.get("Retry-After", "") if isinstance(outcome, httpx2.Response) else ""
        yield max(pause, float(asked)) if asked.isdecimal() else pause
    # These say nothing about an earlier try that is in doubt, which any other refusal would meet too.
    silent = errors.BusyError | errors.UnavailableError | errors.ForbiddenError | errors.UnauthorizedError
    raise doubt if doubt and isinstance(error, silent) else error


def failure_of(outcome: httpx2.Response | httpx2.RequestError) -> errors.MnemoError:
    if isinstance(outcome, httpx2.RequestError):
        kind = errors.UnavailableError if isinstance(outcome, _NEVER_SENT) else errors.UncertainError
        error = kind(f"no answer from {outcome.request.url.host}: {outcome!r}")
        error.__cause__ = outcome
        return error
    try:
        status = _exact.loads(outcome.content)
    except ValueError:
        status = None
    if not isinstance(status, dict) or status.get("kind") != "Status":  # The answer is a proxy's.
        status = {"code": outcome.status_code, "message": f"{outcome.status_code} {outcome.text[:200].strip()!r}"}
    return failure_in(status)


def failure_in(status: Mapping[str, Any]) -> errors.MnemoError:
    """Returns the exception for a Kubernetes Status."""
    code, message, details = status["code"], status.get("message", ""), status.get("details") or {}
    cause = (details.get("causes") or [{}])[0]
    refusal = _REFUSALS.get(cause.get("reason", "")) or _REFUSALS.get(status.get("reason", ""))
    if code == 429:
        refusal = errors.BusyError
    elif code == 404 and not details.get("name"):
        # To take this for a missing entity would be to take an outage for an empty memory.
        return errors.UnavailableError(f"the cluster does not serve Mnemo's API: {message}")
    elif code >= 500 and refusal is not errors.CorruptError:
        return errors.UncertainError(message)
    return (refusal or errors.RefusedError)(message, cause.get("field", ""))


def path(namespace: str, resource: str, *rest: str, group: str = "data.mnemo.dev") -> str:
    for name in (namespace, *rest):
        if not re.fullmatch(r"[a-z0-9][-.a-z0-9]*", name):
            raise errors.InvalidError(f"{name!r} is no Kubernetes name; mnemo.name_for makes one of any text")
    return "/".join(("/apis", group, "v1alpha1/namespaces", namespace, resource, *rest))


def present(fields: Mapping[str, T | None]) -> dict[str, T]:
    return {name: value for name, value in fields.items() if value is not None}


def wire(value: object) -> object:
    """Turns models into JSON values. Pydantic's own way would alter what users put in the open fields."""
    if not isinstance(value, BaseModel):
        return value
    fields: dict[str, object] = {}
    for name, info in type(value).model_fields.items():
        member = getattr(value, name)
        if info.annotation is Any:
            if name in value.model_fields_set:
                fields[info.alias or name] = member
        elif member is not None:
            fields[info.alias or name] = member.isoformat() if isinstance(member, datetime) else wire(member)
    return fields
