"""Where a change feed has got to, across its connections."""

import httpx2

from . import _exact, errors
from ._calls import PAUSES, Call, failure_in, failure_of
from .models import Event

# An event is one commit, which may have a large value in it.
_MAX_EVENT_BYTES = 128 << 20


class Feed:
    def __init__(self, route: str, after: int | None) -> None:
        self.call = Call("GET", route, {"after": after})
        self._pauses = iter(PAUSES)

    def opened(self, response: httpx2.Response) -> httpx2.EventSource:
        """Takes a response, whose body has been read if it is no success."""
        if not response.is_success:
            raise failure_of(response)
        self._pauses = iter(PAUSES)
        return httpx2.EventSource(response, max_event_size=_MAX_EVENT_BYTES)

    def take(self, sent: httpx2.ServerSentEvent) -> Event:
        if sent.event == "error":
            raise failure_in(_exact.loads(sent.data))
        self.call = Call("GET", self.call.path, headers={"Last-Event-ID": sent.id})
        return Event.model_validate(_exact.loads(sent.data))

    def pause_after(self, error: errors.MnemoError | httpx2.RequestError) -> float:
        """Returns how long to wait before connecting again, or raises if that is of no use."""
        if isinstance(error, errors.RefusedError) and not isinstance(error, errors.BusyError):
            raise error
        if (pause := next(self._pauses, None)) is None:
            raise errors.UnavailableError(f"the feed cannot be resumed: {error!r}") from error
        return pause
