"""Carries out Plans under asyncio."""

import asyncio
import functools
import os
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping
from contextlib import aclosing
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, cast

import httpx2

from ._calls import Call, Outcome, Plan, T
from ._cluster import Cluster
from ._feed import Feed
from ._plans import EntityPlans, MemoriesPlans, NamespacePlans, TranscriptPlans
from .errors import MnemoError
from .models import Event, Storage

P = ParamSpec("P")
Plans = TypeVar("Plans", covariant=True)
Entity = TypeVar("Entity", bound=EntityPlans, covariant=True)


class _Handle(Generic[Plans]):
    def __init__(self, http: httpx2.AsyncClient, plans: Plans) -> None:
        self._http, self._plans = http, plans

    async def _run(self, plan: Plan[T]) -> T:
        outcome: Outcome = None
        try:
            while True:
                step, outcome = plan.send(outcome), None
                if not isinstance(step, Call):
                    await asyncio.sleep(step)
                    continue
                try:
                    outcome = await self._http.send(step.request(self._http))
                except httpx2.RequestError as error:
                    outcome = error
        except StopIteration as end:
            return cast(T, end.value)


def _method(
    plan: Callable[Concatenate[Plans, P], Plan[T]],
) -> Callable[Concatenate[_Handle[Plans], P], Coroutine[Any, Any, T]]:
    @functools.wraps(plan)
    async def method(self: _Handle[Plans], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(plan(self._plans, *args, **kwargs))

    return method


class _Entity(_Handle[Entity]):
    ensure = _method(EntityPlans.ensure)
    search = _method(EntityPlans.search)
    receipt = _method(EntityPlans.receipt)

    async def follow(self, *, after: int | None = None) -> AsyncGenerator[Event, None]:
        """Yield the commits after a sequence, or else a baseline and the commits from then on. It reconnects."""
        feed = Feed(self._plans.route("log"), after)
        while True:
            try:
                async with aclosing(await self._http.send(feed.call.request(self._http), stream=True)) as response:
                    if not response.is_success:
                        await response.aread()
                    async for sent in feed.opened(response):
                        yield feed.take(sent)
            except (MnemoError, httpx2.RequestError) as error:
                await asyncio.sleep(feed.pause_after(error))


class AsyncMemories(_Entity[MemoriesPlans]):
    """What an agent remembers."""

    apply = _method(MemoriesPlans.apply)
    add = _method(MemoriesPlans.add)
    put = _method(MemoriesPlans.put)
    delete = _method(MemoriesPlans.delete)
    get = _method(MemoriesPlans.get)
    items = _method(MemoriesPlans.items)


class AsyncTranscript(_Entity[TranscriptPlans]):
    """What was said, in order."""

    append = _method(TranscriptPlans.append)
    start_segment = _method(TranscriptPlans.start_segment)
    redact = _method(TranscriptPlans.redact)
    retract = _method(TranscriptPlans.retract)
    messages = _method(TranscriptPlans.messages)


class AsyncClient(_Handle[NamespacePlans]):
    """One namespace of a cluster, which is found as kubectl or a Pod finds it. It serves one event loop."""

    def __init__(
        self,
        namespace: str | None = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
    ) -> None:
        cluster = Cluster(kubeconfig, context)
        self.namespace = namespace or cluster.namespace
        super().__init__(httpx2.AsyncClient(**cluster.http_options()), NamespacePlans(self.namespace))

    search = _method(NamespacePlans.search)
    capture = _method(NamespacePlans.capture)
    entities = _method(NamespacePlans.entities)

    def memories(
        self, name: str, *, create: bool = True, labels: Mapping[str, str] | None = None, storage: Storage | None = None
    ) -> AsyncMemories:
        """Return a handle. With `create`, a write creates the entity if need be, with the labels and storage."""
        return AsyncMemories(self._http, MemoriesPlans(self.namespace, name, create, dict(labels or {}), storage))

    def transcript(
        self, name: str, *, create: bool = True, labels: Mapping[str, str] | None = None, storage: Storage | None = None
    ) -> AsyncTranscript:
        """Return a handle, as `memories` does."""
        return AsyncTranscript(self._http, TranscriptPlans(self.namespace, name, create, dict(labels or {}), storage))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
