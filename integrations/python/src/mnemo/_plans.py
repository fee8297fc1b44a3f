"""What can be done with a namespace, a Memories and a Transcript."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from . import models as m
from ._calls import Call, Plan, path, present, read, wire, write
from .errors import AlreadyExistsError, InvalidError, TargetNotFoundError

_RESOURCES: dict[m.Kind, str] = {"Memories": "memories", "Transcript": "transcripts"}


@dataclass(frozen=True)
class NamespacePlans:
    namespace: str

    def search(
        self,
        kind: m.Kind,
        query: str,
        *,
        selector: str | None = None,
        limit: int | None = None,
        where: str | None = None,
        half_life: str | None = None,
    ) -> Plan[m.Hits]:
        """Search, as one, the entities that match a label selector and that the caller may search."""
        body = {"kind": kind, "selector": selector, "query": query, "limit": limit, "where": where}
        call = Call("POST", path(self.namespace, "searches"), body=present(body | {"halfLife": half_life}))
        return m.Hits.model_validate((yield from read(call)))

    def capture(
        self, view: str | Mapping[str, Any], *, format: m.Format | None = None, keep_thinking: bool = False
    ) -> Plan[m.Capture]:
        """Assemble a model's context, from a stored View's name or from the `spec` of one."""
        params = {"format": format, "keepThinking": "true" if keep_thinking else None}
        if isinstance(view, str):
            call = Call("GET", path(self.namespace, "views", view, "capture"), params)
        else:
            call = Call("POST", path(self.namespace, "captures"), params, {"spec": dict(view)})
        return m.Capture.model_validate((yield from read(call)))

    def entities(self, kind: m.Kind, *, selector: str | None = None) -> Plan[list[m.Listed]]:
        """List the entities that match a label selector, by name."""
        if kind not in _RESOURCES:
            raise ValueError(f"the kind is {' or '.join(_RESOURCES)}, and not {kind!r}")
        route = path(self.namespace, _RESOURCES[kind], group="mnemo.dev")
        only_metadata = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
        params: dict[str, str | int | None] = {"labelSelector": selector, "limit": 500}
        listed: list[m.Listed] = []
        while True:
            page = yield from read(Call("GET", route, params, headers=only_metadata))
            listed += (m.Listed.model_validate(entity["metadata"]) for entity in page["items"] or ())
            if not (token := page["metadata"].get("continue")):
                return listed
            params["continue"] = token


@dataclass(frozen=True)
class EntityPlans:
    kind: ClassVar[m.Kind]
    namespace: str
    name: str
    create: bool
    labels: dict[str, str]
    storage: m.Storage | None

    def route(self, route: str) -> str:
        return path(self.namespace, _RESOURCES[self.kind], self.name, route)

    def ensure(
        self, spec: Mapping[str, Any] | None = None, *, annotations: Mapping[str, str] | None = None
    ) -> Plan[None]:
        """Create the entity with a `spec`, unless it exists. One that exists is left as it is."""
        metadata = {"name": self.name, "labels": self.labels, "annotations": dict(annotations or {})}
        spec = {**present({"storage": self.storage}), **(spec or {})}
        body = {"apiVersion": "mnemo.dev/v1alpha1", "kind": self.kind, "metadata": metadata, "spec": spec}
        call = Call("POST", path(self.namespace, _RESOURCES[self.kind], group="mnemo.dev"), body=body)
        try:
            yield from write(call, repeatable=True)
        except AlreadyExistsError:
            return

    def search(
        self, query: str, *, limit: int | None = None, where: str | None = None, half_life: str | None = None
    ) -> Plan[m.Hits]:
        """Return the best matches first. `where` is a CEL expression."""
        body = present({"query": query, "limit": limit, "where": where, "halfLife": half_life})
        return m.Hits.model_validate((yield from read(Call("POST", self.route("search"), body=body))))

    def receipt(self, operation: m.Operation) -> Plan[m.Receipt | None]:
        """Look up a write by its operation. None means that it has not committed so far."""
        params = {"contextId": operation.context_id, "position": operation.position}
        try:
            return m.Receipt.model_validate((yield from read(Call("GET", self.route("receipts"), params))))
        except TargetNotFoundError:
            return None

    def _write(
        self, route: str, body: dict[str, object], operation: m.Operation | None, expected: m.Basis | None
    ) -> Plan[Any]:
        params = {}
        if self.create and route != "redactions":
            if any("," in key + value or "=" in key + value for key, value in self.labels.items()):
                raise InvalidError("a label holds a comma or an equals sign; mnemo.name_for makes a value of any text")
            labels = ",".join(f"{key}={value}" for key, value in self.labels.items())
            params = {"create": "true", "labels": labels or None, "storage": self.storage}
        body |= present({"operation": wire(operation), "expected": wire(expected)})
        return write(Call("POST", self.route(route), params, body), repeatable=operation is not None)


class MemoriesPlans(EntityPlans):
    kind = "Memories"

    def apply(
        self, changes: Iterable[m.Change], *, operation: m.Operation | None = None, expected: m.Basis | None = None
    ) -> Plan[m.Changed]:
        """Make all the changes or none."""
        answer = yield from self._write("changes", {"changes": [wire(c) for c in changes]}, operation, expected)
        return m.Changed.model_validate(answer)

    def put(
        self,
        key: str,
        content: str,
        metadata: Any = ...,
        *,
        at: datetime | None = None,
        ttl_seconds: int | None = None,
        operation: m.Operation | None = None,
    ) -> Plan[m.Changed]:
        """Create the item with a key, or replace its whole value."""
        change = m.Change(action="put", key=key, value=_value(content, metadata), at=at, ttl_seconds=ttl_seconds)
        return self.apply([change], operation=operation)

    def add(
        self,
        content: str,
        metadata: Any = ...,
        *,
        at: datetime | None = None,
        ttl_seconds: int | None = None,
        operation: m.Operation | None = None,
    ) -> Plan[m.Changed]:
        """Create an item that has no key."""
        change = m.Change(action="create", value=_value(content, metadata), at=at, ttl_seconds=ttl_seconds)
        return self.apply([change], operation=operation)

    def delete(
        self, key: str | None = None, *, id: str | None = None, operation: m.Operation | None = None
    ) -> Plan[m.Changed]:
        """Delete an item, and erase its text."""
        return self.apply([m.Change(action="delete", key=key, memory_id=id)], operation=operation)

    def get(self, key: str | None = None, *, id: str | None = None) -> Plan[m.Item | None]:
        """Return an item, or None if the Memories does not have it."""
        if not key and not id:
            raise InvalidError("give the item's key or id")
        try:
            answer = yield from read(Call("GET", self.route("items"), {"key": key, "id": id}))
        except TargetNotFoundError:
            return None
        return m.Items.model_validate(answer).items[0]

    def items(self, *, limit: int | None = None, after: str | None = None) -> Plan[m.Items]:
        """Return a page of items, in the order of their creation."""
        call = Call("GET", self.route("items"), {"limit": limit, "continue": after})
        return m.Items.model_validate((yield from read(call)))


def _value(content: str, metadata: Any) -> m.Value:
    return m.Value(content=content) if metadata is ... else m.Value(content=content, metadata=metadata)


class TranscriptPlans(EntityPlans):
    kind = "Transcript"

    def append(
        self, messages: Iterable[m.NewMessage], *, operation: m.Operation | None = None, expected: m.Basis | None = None
    ) -> Plan[m.Appended]:
        """Append all the messages or none."""
        answer = yield from self._write("messages", {"messages": [wire(x) for x in messages]}, operation, expected)
        return m.Appended.model_validate(answer)

    def start_segment(
        self, at: int, *, operation: m.Operation | None = None, expected: m.Basis | None = None
    ) -> Plan[m.Written]:
        """Mark where the messages that still matter begin."""
        answer = yield from self._write("messages", {"startSegment": {"at": at}}, operation, expected)
        return m.Written.model_validate(answer)

    def redact(
        self,
        redactions: Iterable[m.Redaction],
        *,
        operation: m.Operation | None = None,
        expected: m.Basis | None = None,
    ) -> Plan[m.Written]:
        """Erase or replace the text of messages."""
        answer = yield from self._write("redactions", {"redact": [wire(r) for r in redactions]}, operation, expected)
        return m.Written.model_validate(answer)

    def retract(
        self, start: int, *, operation: m.Operation | None = None, expected: m.Basis | None = None
    ) -> Plan[m.Written]:
        """Erase the messages from an index on."""
        answer = yield from self._write("redactions", {"retract": {"from": start}}, operation, expected)
        return m.Written.model_validate(answer)

    def messages(
        self, *, last: int | None = None, start: int | None = None, count: int | None = None
    ) -> Plan[m.Messages]:
        """Return the last messages, a range, or all. If that takes several calls, the basis is the first one's."""
        route = self.route("messages")
        first = page = yield from read(Call("GET", route, {"last": last, "start": start, "count": count}))
        while rest := page.get("rest"):
            page = yield from read(Call("GET", route, {"start": rest["start"], "count": rest["count"]}))
            first["messages"] += page["messages"]
        return m.Messages.model_validate(first)
