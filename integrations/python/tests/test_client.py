import asyncio
import base64
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from conftest import ROOT

import mnemo
from mnemo import Change, NewMessage, Operation

ONCE = Operation(context_id="turn-1", position="a&b=50%;")


def test_names_are_those_of_go():
    for text, name in json.loads((ROOT / "pkg/client/testdata/names.json").read_text(encoding="utf-8")).items():
        assert mnemo.name_for(text) == name


def test_values_come_back_exactly(client):
    notes = client.memories("notes")
    numbers = [2**70, 1.0, -0.0, 1e-7, 1e16, Decimal("-0"), Decimal("1.10"), Decimal("0.1234567890123456789012")]
    metadata = {"a": numbers, "b": None, "c": "\x00\x7f\u2028<😀"}
    at = datetime(2024, 2, 29, 12, tzinfo=UTC)
    notes.put("50%; a/b?", " padded\r\n", metadata, at=at, ttl_seconds=60)
    item = notes.get("50%; a/b?")
    assert (item.content, repr(item.metadata), item.at) == (" padded\r\n", repr(metadata), at)
    assert item.expires_at and notes.get(id=item.id) == item
    assert repr(notes.search("padded").hits[0].metadata) == repr(metadata)

    notes.put("absent", "x")
    notes.put("null", "x", None)
    assert ["metadata" in notes.get(key).model_fields_set for key in ("absent", "null")] == [False, True]
    with pytest.raises(ValueError, match="JSON"):
        notes.put("k", "x", float("nan"))


def test_each_refusal_has_its_exception(cluster, client):
    notes = client.memories("notes")
    notes.ensure({"items": [{"key": "declared", "content": "x"}], "contentContract": None})
    first = notes.put("k", "one", operation=ONCE)
    notes.put("k", "two")
    refused = {
        mnemo.BasisConflictError: lambda: notes.apply([], expected=first.basis),
        mnemo.OperationConflictError: lambda: notes.put("k", "other", operation=ONCE),
        mnemo.InvalidError: lambda: notes.search("x", where="("),
        mnemo.TargetNotFoundError: lambda: notes.delete("missing"),
        mnemo.DeclaredError: lambda: notes.delete("declared"),
        mnemo.TooLargeError: lambda: notes.add("x" * 600_000),
        mnemo.NotFoundError: lambda: client.memories("other", create=False).add("x"),
    }
    for kind, call in refused.items():
        with pytest.raises(kind):
            call()
    with pytest.raises(mnemo.TargetNotFoundError) as caught:
        notes.apply([Change(action="delete", key="k"), Change(action="delete", key="missing")])
    assert caught.value.field == "changes[1].key"
    assert (notes.get("k").content, notes.get("missing")) == ("two", None)
    assert notes.receipt(ONCE).sequence == first.basis.sequence
    assert notes.receipt(Operation(context_id="turn-1", position="never")) is None


def test_every_reason_of_the_api_has_an_exception():
    table = (ROOT / "docs/guarantees.md").read_text(encoding="utf-8")
    reasons = re.findall(r"^\| `(\w+)` \| \d{3} \|", table, re.MULTILINE)
    assert len(reasons) >= 10
    assert all(issubclass(getattr(mnemo, reason + "Error"), mnemo.RefusedError) for reason in reasons)


@pytest.mark.parametrize("name", ["", "..", "a/../b", "a?x", "Sam@example.com"])
def test_a_text_is_no_name(client, name):
    with pytest.raises(mnemo.InvalidError, match="name_for"):
        client.memories(name).add("x")
    with pytest.raises(mnemo.InvalidError, match="name_for"):
        client.memories("notes", labels={"user": name + ",admin=true"}).add("x")


def test_only_a_fixed_write_is_sent_again_when_in_doubt(faulty):
    notes = faulty.memories("notes")
    for fault in ("lose", 502):
        faulty.faults[:], faulty.calls[:] = [fault], []
        with pytest.raises(mnemo.UncertainError):
            notes.add("plain")
        assert len(faulty.calls) == 1
    faulty.faults[:] = ["lose", 502, "lose"]
    assert notes.add("fixed", operation=ONCE).replayed
    faulty.faults[:] = [429, 429]
    notes.add("after a wait")
    faulty.faults[:] = ["lose", 503]
    assert [item.content for item in notes.items().items] == ["plain", "fixed", "after a wait"]


@pytest.mark.parametrize(
    ("faults", "kind"),
    [([429] * 8, mnemo.BusyError), (["lose"] + [429] * 7, mnemo.UncertainError), ([404] * 8, mnemo.UnavailableError)],
)
def test_giving_up_says_whether_anything_may_be_stored(faulty, faults, kind):
    faulty.faults[:] = faults
    with pytest.raises(kind):
        faulty.memories("notes").add("x", operation=ONCE)


def test_threads_lose_no_write_and_pages_give_each_once(client):
    notes = client.memories("notes")
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda i: notes.add(str(i)), range(64)))
    first = notes.items(limit=40)
    rest = notes.items(after=first.next)
    assert sorted(int(item.content) for item in first.items + rest.items) == list(range(64))
    assert rest.next is None


def test_a_transcript_is_read_whole_and_can_be_cut(client):
    chat = client.transcript("chat", labels={"user": "sam"})
    chat.append(NewMessage(role="user", content=f"note {i}") for i in range(1200))
    chat.start_segment(5)
    chat.redact([mnemo.Redaction(index=1), mnemo.Redaction(index=2, message=NewMessage(role="user", content="boat"))])
    chat.retract(1100)
    messages = chat.messages().messages
    assert [message.index for message in messages] == list(range(1100))
    assert [message.content for message in messages[:3]] == ["note 0", "[redacted]", "boat"]
    assert client.search("Transcript", "boat", selector="user=sam").hits[0].name == "chat"
    assert [entity.name for entity in client.entities("Transcript", selector="user=sam")] == ["chat"]
    with pytest.raises(ValueError, match="Memories or Transcript"):
        client.entities("memories")


def test_a_stored_view_is_rendered_for_a_provider(cluster, client):
    client.transcript("chat").append([NewMessage(format="openai-chat", message={"role": "user", "content": "Hi"})])
    spec = {"sources": [{"name": "chat", "transcript": {"name": "chat"}, "select": {"last": 5}}]}
    view = {"apiVersion": "mnemo.dev/v1alpha1", "kind": "View", "metadata": {"name": "next"}, "spec": spec}
    cluster.kubectl("create", "-n", client.namespace, "-f", "-", input=json.dumps(view))
    for captured in (client.capture("next", format="gemini"), client.capture(spec, format="gemini")):
        assert captured.request["contents"] == [{"role": "user", "parts": [{"text": "Hi"}]}]


def test_the_feed_resumes_without_a_gap_or_a_repeat(client, faulty):
    notes = client.memories("notes")
    notes.add("0")
    feed = faulty.memories("notes").follow()
    assert next(feed).baseline
    for text in "123":
        faulty.faults[:] = ["lose", 503]
        notes.add(text + "\u2028")
        assert next(feed).changes[0].content == text + "\u2028"
    assert next(notes.follow(after=0)).basis.sequence == 1
    with pytest.raises(mnemo.NotFoundError):
        next(client.memories("other").follow())


def test_the_async_client_does_the_same(kubeconfig):
    async def main():
        async with mnemo.AsyncClient() as client:
            notes = client.memories("notes")
            await asyncio.gather(*(notes.put(str(i), f"valve {i}") for i in range(20)))
            assert len((await notes.search("valves", limit=50)).hits) == 20
            with pytest.raises(mnemo.TargetNotFoundError):
                await notes.delete("missing")
            feed = notes.follow()
            assert (await anext(feed)).baseline
            await notes.delete("7")
            assert (await anext(feed)).changes[0].action == "delete"
            await feed.aclose()

    asyncio.run(main())
    for name in ("Client", "Memories", "Transcript"):
        blocking, awaited = ({m for m in dir(getattr(mnemo, p + name)) if m[0] != "_"} for p in ("", "Async"))
        assert blocking ^ awaited <= {"close", "aclose"}


def test_the_cluster_is_found_as_kubectl_finds_it(cluster, client, kubeconfig, tmp_path, monkeypatch):
    client.memories("notes").put("k", "x")
    cluster.kubectl("create", "serviceaccount", "reader", "-n", client.namespace)
    role = ["--clusterrole=mnemo-reader", f"--serviceaccount={client.namespace}:reader"]
    cluster.kubectl("create", "rolebinding", "reader", "-n", client.namespace, *role)
    token = cluster.kubectl("create", "token", "reader", "-n", client.namespace).strip()
    version = "client.authentication.k8s.io/v1"
    credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}})
    context = json.loads(kubeconfig.read_text())["contexts"][0]["context"] | {"user": "reader"}
    user = {"exec": {"apiVersion": version, "command": "echo", "args": [credential]}}
    second = {"contexts": [{"name": "reader", "context": context}], "users": [{"name": "reader", "user": user}]}
    (tmp_path / "second").write_text(json.dumps(second))
    monkeypatch.setenv("KUBECONFIG", f"{kubeconfig}{os.pathsep}{tmp_path / 'second'}")
    with mnemo.Client(context="reader") as reader:
        assert reader.memories("notes").get("k").content == "x"
        with pytest.raises(mnemo.ForbiddenError):
            reader.memories("notes").add("y")


def test_the_cluster_is_found_as_a_pod_finds_it(cluster, namespace, kubeconfig, tmp_path, monkeypatch):
    cluster.kubectl("create", "serviceaccount", "agent", "-n", namespace)
    role = ["--clusterrole=mnemo-editor", f"--serviceaccount={namespace}:agent"]
    cluster.kubectl("create", "rolebinding", "agent", "-n", namespace, *role)
    server = json.loads(kubeconfig.read_text())["clusters"][0]["cluster"]
    (tmp_path / "token").write_text(cluster.kubectl("create", "token", "agent", "-n", namespace).strip())
    (tmp_path / "ca.crt").write_bytes(base64.b64decode(server["certificate-authority-data"]))
    (tmp_path / "namespace").write_text(namespace)
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    monkeypatch.setattr("mnemo._cluster._POD_NAMESPACE", tmp_path / "namespace")
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", server["server"].rpartition(":")[2])
    with mnemo.Client() as pod:
        pod.memories("notes").put("k", "x")
    assert cluster.kubectl("get", "memories", "-n", namespace, "-o", "name").strip() == "memories.mnemo.dev/notes"


def test_a_missing_kubeconfig_is_named():
    with pytest.raises(mnemo.UnavailableError, match="none"):
        mnemo.Client()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_of_the_manual_print_what_it_says(kubeconfig, page):
    text = (ROOT / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n((?:(?!```).)*)```\n\n```text\n(.*?)```", text, re.DOTALL)
    assert examples
    code, printed = ("".join(parts) for parts in zip(*examples, strict=True))
    assert subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True).stdout == printed
