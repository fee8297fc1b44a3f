"""A session of the OpenAI Agents SDK in Mnemo. Each is a Transcript."""

import asyncio
import contextlib
import functools
import threading
import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from agents import TResponseInputItem
from agents.memory import SessionSettings
from agents.memory.session import await_session_mutation
from agents.memory.session_settings import resolve_session_limit

from ._sync import Client
from .errors import BasisConflictError, NotFoundError, OperationConflictError
from .models import Basis, Message, NewMessage, Operation
from .names import name_for

__all__ = ["MnemoSession"]

T = TypeVar("T")

# Programs make a session for each request, and these share their connections.
_default_client = functools.cache(Client)


class MnemoSession:
    """The history of the conversation `session_id`, which may be any string.

    `turn` names the run that this object is made for, such as by the id of the user's message. If that turn has been
    run before, what it stored is first taken back, so a turn that is run again after a crash doubles no message.
    `labels` and `spec` are for the Transcript, if the session has to create it.
    """

    def __init__(
        self,
        session_id: str,
        client: Client | None = None,
        *,
        turn: str | None = None,
        labels: Mapping[str, str] | None = None,
        spec: Mapping[str, Any] | None = None,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id, self.session_settings = session_id, session_settings
        self._transcript = (client or _default_client()).transcript(name_for(session_id), create=False, labels=labels)
        self._turn, self._spec = None if turn is None else name_for(turn), spec
        # In a turn, each write expects the basis of the one before. So of two runs at once, only one goes on.
        self._basis: Basis | None = None
        self._lock = threading.Lock()

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        limit = resolve_session_limit(limit, self.session_settings)
        return await self._in_thread(lambda: self._items(limit))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if items:
            await self._in_thread(lambda: self._add(items))

    async def pop_item(self) -> TResponseInputItem | None:
        return await self._in_thread(self._pop)

    async def clear_session(self) -> None:
        await self._in_thread(self._clear)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        def in_turn() -> T:
            with self._lock:
                if self._turn and not self._basis:
                    self._basis = self._begin(self._turn)
                return work()

        # An AsyncClient would tie the session to one event loop.
        return await await_session_mutation(asyncio.to_thread(in_turn))

    def _begin(self, turn: str) -> Basis:
        try:
            now = self._transcript.messages(last=1)
        except NotFoundError:
            self._transcript.ensure(self._spec)
            now = self._transcript.messages(last=1)
        # This stores nothing but a receipt, and only the first time.
        begun = self._transcript.append([], operation=Operation(context_id=turn, position="begin"))
        if not begun.replayed:
            return now.basis
        now = self._transcript.messages()
        own = [message for message in now.messages if message.metadata == {"turn": turn}]
        if not own:
            return now.basis
        if own != now.messages[-len(own) :]:
            raise OperationConflictError(f"the turn {turn} has been run before, and others have followed it")
        return self._transcript.retract(own[0].index, expected=now.basis, operation=_once()).basis

    def _items(self, limit: int | None) -> list[TResponseInputItem]:
        if limit == 0:
            return []
        try:
            page = self._transcript.messages(last=limit if limit and limit > 0 else None)
        except NotFoundError:
            return []
        return [_item(message) for message in page.messages]

    def _add(self, items: list[TResponseInputItem]) -> None:
        tagged = {"metadata": {"turn": self._turn}} if self._turn else {}
        messages = [NewMessage.model_validate({"format": "openai-responses", "message": x, **tagged}) for x in items]
        append = functools.partial(self._transcript.append, messages, operation=_once(), expected=self._basis)
        try:
            self._wrote(append().basis)
        except NotFoundError:
            self._transcript.ensure(self._spec)
            self._wrote(append().basis)

    def _pop(self) -> TResponseInputItem | None:
        with contextlib.suppress(NotFoundError):
            while (end := self._transcript.messages(last=1)).messages:
                last, expected = end.messages[0], self._basis or end.basis
                try:
                    self._wrote(self._transcript.retract(last.index, expected=expected, operation=_once()).basis)
                    return _item(last)
                except BasisConflictError:
                    if self._turn:
                        raise
        return None

    def _clear(self) -> None:
        with contextlib.suppress(NotFoundError):
            self._wrote(self._transcript.retract(0, expected=self._basis, operation=_once()).basis)

    def _wrote(self, basis: Basis) -> None:
        if self._turn:
            self._basis = basis


def _once() -> Operation:
    """A write that has an operation is sent again if its answer is lost."""
    return Operation(context_id="openai-agents", position=uuid.uuid4().hex)


def _item(message: Message) -> TResponseInputItem:
    # What another writer has appended in another format is given as its text.
    role = "user" if message.role == "tool" else message.role
    item = message.message if message.format == "openai-responses" else {"role": role, "content": message.content}
    return cast(TResponseInputItem, item)
