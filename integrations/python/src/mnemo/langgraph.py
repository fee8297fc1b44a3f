"""LangGraph's long-term memory in Mnemo. Each of its namespaces is a Memories."""

import asyncio
import contextlib
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from langgraph.store import base

from . import _filters, models
from ._sync import Client, Memories
from .errors import BasisConflictError, NotFoundError, TargetNotFoundError
from .names import name_for

__all__ = ["MnemoStore"]

_Namespace = tuple[str, ...]
_ANNOTATION = "langgraph.mnemo.dev/namespace"

# An item needs some content. A search by query leaves out those that have only this.
_NO_TEXT = "-"


class MnemoStore(base.BaseStore):
    """A store whose `name` keeps it apart from others in the client's namespace.

    `spec` is that of each Memories which it creates, such as `{"search": {"semantic": True}}`. `fields` are the paths
    of the text that a query searches, by default the whole value.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client | None = None,
        *,
        name: str = "langgraph",
        spec: Mapping[str, Any] | None = None,
        fields: Iterable[str] = ("$",),
        ttl: base.TTLConfig | None = None,
    ) -> None:
        self._client, self._name, self._spec, self._fields = client or Client(), name_for(name), spec, list(fields)
        self.ttl_config = ttl

    def name_of(self, namespace: _Namespace) -> str:
        """Return the name of the Memories that holds a namespace."""
        return name_for(".".join((self._name, *namespace)))

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        ops = list(ops)
        for op in ops:
            base.validate_op_namespace(op)
        # As in LangGraph's own stores, reads see none of their batch's puts, and the last put of a key counts.
        results = [self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, base.PutOp)}.values():
            self._put(put)
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        # An AsyncClient would tie the store to one event loop.
        return await asyncio.to_thread(self.batch, ops)

    def _read(self, op: base.Op) -> base.Result:
        match op:
            case base.GetOp():
                return self._get(op)
            case base.SearchOp():
                return self._search(op)
            case base.ListNamespacesOp():
                return self._list(op)
        return None

    def _label(self, prefix: _Namespace) -> tuple[str, str]:
        return f"langgraph.mnemo.dev/prefix-{len(prefix)}", self.name_of(prefix)

    def _memories(self, namespace: _Namespace) -> Memories:
        labels = dict(self._label(namespace[:length]) for length in range(len(namespace) + 1))
        return self._client.memories(self.name_of(namespace), create=False, labels=labels)

    def _put(self, op: base.PutOp) -> None:
        memories = self._memories(op.namespace)
        if op.value is None:
            with contextlib.suppress(NotFoundError, TargetNotFoundError):
                memories.delete(name_for(op.key))
            return
        paths = self._fields if op.index is None else op.index or []
        value, ttl = dict(op.value), 0 if op.ttl is None else max(math.ceil(op.ttl * 60), 1)
        text = "\n".join(text for path in paths for text in _texts(value, path) if text.strip()) or _NO_TEXT
        metadata = {"namespace": op.namespace, "key": op.key, "value": value, "ttlSeconds": ttl}
        try:
            memories.put(name_for(op.key), text, metadata, ttl_seconds=ttl)
        except NotFoundError:
            memories.ensure(self._spec, annotations={_ANNOTATION: json.dumps(op.namespace)})
            memories.put(name_for(op.key), text, metadata, ttl_seconds=ttl)

    def _get(self, op: base.GetOp) -> base.Item | None:
        try:
            item = self._memories(op.namespace).get(name_for(op.key))
        except NotFoundError:
            return None
        return base.Item(**self._fields_of(item, op.refresh_ttl)) if item else None

    def _search(self, op: base.SearchOp) -> list[base.SearchItem]:
        where, end = _filters.to_cel("self.metadata.value", op.filter), op.offset + op.limit
        if op.limit == 0:
            return []
        found: Iterable[models.Item | models.Entry]
        if op.query and op.query.strip():
            selector, where = "=".join(self._label(op.namespace_prefix)), f"self.content != '{_NO_TEXT}' && {where}"
            found = self._client.search("Memories", op.query, selector=selector, where=where, limit=end).hits
        else:
            namespaces = self._namespaces(op.namespace_prefix)
            found = (x for ns in namespaces for x in self._contents(ns, where if op.filter else None, end))
        return [
            base.SearchItem(**self._fields_of(x, op.refresh_ttl), score=getattr(x, "score", None))
            for x in itertools.islice(found, op.offset, end)
        ]

    def _contents(self, namespace: _Namespace, where: str | None, wanted: int) -> Iterator[models.Item | models.Entry]:
        with contextlib.suppress(NotFoundError, TargetNotFoundError):  # It has been deleted since it was listed.
            if where:
                source = {"name": "store", "memories": {"name": self.name_of(namespace)}, "select": {"where": where}}
                yield from self._client.capture({"sources": [source]}).entries
                return
            page = None
            while page is None or page.next:
                page = self._memories(namespace).items(limit=min(wanted, 1000), after=page.next if page else None)
                yield from page.items

    def _namespaces(self, prefix: _Namespace) -> list[_Namespace]:
        listed = self._client.entities("Memories", selector="=".join(self._label(prefix)))
        return sorted(tuple(json.loads(entity.annotations[_ANNOTATION])) for entity in listed)

    def _list(self, op: base.ListNamespacesOp) -> list[_Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((c.path for c in conditions if c.match_type == "prefix"), ())
        everything = self._namespaces(tuple(itertools.takewhile(lambda label: label != "*", prefix)))
        matching = (ns for ns in everything if all(_matches(ns, c) for c in conditions))
        # A Memories stays when its last item goes, and a namespace does not.
        in_use = (
            shown
            for shown, group in itertools.groupby(matching, lambda ns: ns[: op.max_depth])
            if any(next(self._contents(ns, None, 1), None) for ns in group)
        )
        return list(itertools.islice(in_use, op.offset, op.offset + op.limit))

    def _fields_of(self, stored: models.Item | models.Entry, refresh_ttl: bool) -> dict[str, Any]:
        """Returns the arguments for LangGraph's item, and gives the stored one its full time to live again."""
        metadata = stored.metadata
        namespace = tuple(metadata["namespace"])
        if refresh_ttl and (ttl := metadata["ttlSeconds"]):
            same = models.Value(content=stored.content, metadata=metadata)
            renewal = models.Change(action="update", key=stored.key, value=same, ttl_seconds=ttl, if_match=stored.etag)
            with contextlib.suppress(BasisConflictError, NotFoundError, TargetNotFoundError):  # A later write stands.
                self._memories(namespace).apply([renewal])
        times = {"created_at": stored.at, "updated_at": stored.at}
        return {"namespace": namespace, "key": metadata["key"], "value": metadata["value"], **times}


def _texts(value: dict[str, Any], path: str) -> Iterable[str]:
    # For the whole value LangGraph gives JSON, whose keys and punctuation would blur the meaning.
    return _leaves(value) if path == "$" else base.get_text_at_path(value, path)


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _matches(namespace: _Namespace, condition: base.MatchCondition) -> bool:
    count = len(condition.path)
    labels = namespace[:count] if condition.match_type == "prefix" else namespace[len(namespace) - count :]
    return len(namespace) >= count and all(p in ("*", x) for p, x in zip(condition.path, labels, strict=True))
