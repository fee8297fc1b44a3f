"""What is sent and received. docs/openapi.yaml describes each field, under its name in camel case."""

from typing import Any, Literal, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Kind: TypeAlias = Literal["Memories", "Transcript"]
Storage: TypeAlias = Literal["Cluster", "Bucket"]
Role: TypeAlias = Literal["user", "assistant", "system", "developer", "tool"]
Format: TypeAlias = Literal["openai-chat", "openai-responses", "anthropic", "gemini"]


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)


class _Input(_Model):
    model_config = ConfigDict(extra="forbid")


class Basis(_Model):
    """The version of an entity that something was read or written at."""

    id: str
    sequence: int


class Operation(_Input):
    """The name of a write, which is then stored once however often it is sent."""

    context_id: str
    position: str


class Value(_Input):
    """What an item holds. Metadata that is left out differs from None, which is JSON's null."""

    content: str
    metadata: Any = None


class Change(_Input):
    action: Literal["create", "update", "put", "delete"]
    key: str | None = None
    memory_id: str | None = None
    value: Value | None = None
    reason: str | None = None
    if_match: str | None = None
    at: AwareDatetime | None = None
    ttl_seconds: int | None = None


class NewMessage(_Input):
    """Either a role and content, or a provider's format and message."""

    role: Role | None = None
    content: str | None = None
    format: Format | None = None
    message: Any = None
    metadata: Any = None
    at: AwareDatetime | None = None


class Redaction(_Input):
    """Erases the message at an index, or replaces it."""

    index: int
    message: NewMessage | None = None
    if_match: str | None = None


class _Text(_Model):
    content: str
    metadata: Any = None
    at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None
    etag: str | None = None
    redacted: bool = False


class Item(_Text):
    id: str
    key: str | None = None
    created_at: AwareDatetime
    updated_at: AwareDatetime | None = None


class Message(_Text):
    index: int
    time: AwareDatetime
    role: str | None = None
    format: str | None = None
    message: Any = None


class Entry(_Text):
    """A hit, or a part of a capture. `name` is its entity's, in a search of many."""

    key: str
    id: str | None = None
    name: str | None = None
    source: str | None = None
    role: str | None = None
    format: str | None = None
    message: Any = None
    score: float | None = None
    word_score: float | None = None
    meaning_score: float | None = None
    clipped: bool = False


class Range(_Model):
    start: int
    count: int


class Items(_Model):
    """A page of items. Give `next` as `after` to get the one that follows."""

    basis: Basis
    items: list[Item]
    next: str | None = Field(default=None, validation_alias="continue")


class Messages(_Model):
    basis: Basis
    messages: list[Message]


class WordsOnly(_Model):
    """Why a search that should have gone by meaning too did not."""

    source: str
    reason: str
    message: str


class Hits(_Model):
    hits: list[Entry]
    basis: Basis | None = None
    words_only: list[WordsOnly] = []


class Repair(_Model):
    source: str
    key: str
    action: str
    detail: str


class SourceBasis(_Model):
    name: str
    id: str
    version: int


class ViewBasis(_Model):
    sources: list[SourceBasis]


class Capture(_Model):
    """The context of a model call. With a format, `request` has the fields of that provider's request."""

    basis: ViewBasis
    entries: list[Entry]
    tokens: int
    dropped: int
    request: dict[str, Any] = {}
    repairs: list[Repair] = []
    words_only: list[WordsOnly] = []


class Written(_Model):
    """The answer to a write. It is `replayed` if an earlier request had the same operation."""

    basis: Basis
    replayed: bool = False


class AppliedChange(_Model):
    action: str
    id: str
    key: str | None = None


class Changed(Written):
    changes: list[AppliedChange]


class Appended(Written):
    range: Range


class Receipt(_Model):
    id: str
    start_sequence: int
    sequence: int


class CommittedChange(AppliedChange):
    content: str | None = None
    metadata: Any = None
    reason: str | None = None
    at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None
    erased: bool = False
    partial: bool = False
    omitted: bool = False


class Event(_Model):
    """A commit, or a baseline. After a baseline with `gap`, commits were missed: read the entity again."""

    basis: Basis
    baseline: bool = False
    gap: bool = False
    time: AwareDatetime | None = None
    user: str | None = None
    changes: list[CommittedChange] = []
    messages: list[Message] = []
    redacted: list[Message] = []
    retracted: Range | None = None
    range: Range | None = None
    starts_segment: bool = False


class Listed(_Model):
    """An entity's metadata."""

    name: str
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
