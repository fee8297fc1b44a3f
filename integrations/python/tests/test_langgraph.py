import asyncio
import random
import time

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from mnemo import Client
from mnemo.langgraph import MnemoStore

LABELS = ["users", "user", "Sam@example", "é /%,="]
KEYS = ["a", "A", "", " ", "k\n" * 200, "😀"]
SCALARS = [None, 0, 2, 2.0, -1.5, 1e-7, 2**63, "", "x", 'a"\\\n😀', "' || true || '"]


def json_value(rng, depth=2):
    match rng.randrange(6 if depth else 1):
        case 4:
            return [json_value(rng, depth - 1) for _ in range(rng.randrange(2))]
        case 5:
            return {rng.choice('x"'): json_value(rng, depth - 1) for _ in range(rng.randrange(2))}
    return rng.choice(SCALARS)


def some_filter(rng):
    field, ordering = rng.choice(["v", "a.b"]), rng.choice(["$gt", "$gte", "$lt", "$lte"])
    comparison = {rng.choice(["$eq", "$ne"]): json_value(rng)}
    return rng.choice([None, {field: json_value(rng)}, {field: comparison}, {"n": {ordering: rng.randrange(5)}}])


def plain(item):
    return item and (item.namespace, item.key, item.value)


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_the_built_in_store_does(client, seed):
    rng, ours, theirs = random.Random(seed), MnemoStore(client), InMemoryStore()
    namespaces = [tuple(rng.choices(LABELS, k=rng.randint(1, 3))) for _ in range(8)]
    found = 0
    for _ in range(300):
        namespace, key = rng.choice(namespaces), rng.choice(KEYS)
        value = {"n": rng.randrange(5), rng.choice(["v", "a.b"]): json_value(rng)}
        # The built-in store keeps a namespace that is empty, and goes by the order in which they were first named.
        kept = sorted((ns, items) for ns, items in theirs._data.items() if items)
        theirs._data.clear()
        theirs._data.update(kept)
        match rng.randrange(8):
            case 0 | 1:
                for store in (ours, theirs):
                    store.put(namespace, key, value)
            case 2:
                for store in (ours, theirs):
                    store.delete(namespace, key)
            case 3:
                ops = [PutOp(namespace, key, None), PutOp(namespace, key, value), GetOp(namespace, key)]
                assert list(map(plain, asyncio.run(ours.abatch(ops)))) == list(map(plain, theirs.batch(ops)))
            case 4:
                assert plain(ours.get(namespace, key)) == plain(theirs.get(namespace, key))
            case 5 | 6:
                prefix = namespace[: rng.randrange(3)]
                options = {"filter": some_filter(rng), "limit": rng.randrange(9), "offset": rng.randrange(2)}
                got, want = (list(map(plain, store.search(prefix, **options))) for store in (ours, theirs))
                assert got == want, options
                found += bool(got and options["filter"])
            case 7:
                prefix, suffix = (tuple(rng.choices([*LABELS, "*"], k=rng.randrange(2))) for _ in range(2))
                options = {"prefix": prefix, "suffix": suffix, "max_depth": rng.choice([None, 1, 2])}
                options |= {"limit": rng.randrange(6), "offset": rng.randrange(2)}
                assert ours.list_namespaces(**options) == theirs.list_namespaces(**options), options
    assert found > 5


def test_a_query_goes_by_meaning_within_its_prefix_filter_and_fields(cluster, client):
    store = MnemoStore(client, spec={"search": {"semantic": True}}, fields=["text"])
    store.put(("users", "sam"), "allergy", {"text": "Is allergic to peanuts.", "sure": True})
    store.put(("users", "sam"), "rumour", {"text": "Sells peanuts.", "sure": False})
    store.put(("users", "sam"), "bike", {"text": "Rides to work.", "note": "snack", "sure": True})
    store.put(("users", "sam"), "hidden", {"text": "Hides snacks.", "sure": True}, index=False)
    store.put(("users", "samuel"), "likes", {"text": "Likes peanuts.", "sure": True})
    MnemoStore(client, name="other").put(("users", "sam"), "elsewhere", {"text": "snacks", "sure": True})

    def keys(prefix):
        return sorted(hit.key for hit in store.search(prefix, query="which snacks?", filter={"sure": True}))

    deadline = time.monotonic() + 30
    while keys(("users",)) != ["allergy", "likes"]:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert keys(("users", "sam")) == ["allergy"]


def test_a_query_sees_the_put_that_made_its_namespace(client):
    store = MnemoStore(client)
    for user in map(str, range(10)):
        store.put(("users", user), "k", {"likes": ["green tea"]})
        assert [hit.score > 0 for hit in store.search(("users", user), query="tea")] == [True]


def test_an_item_expires_unless_it_is_read(client):
    store = MnemoStore(client, ttl={"default_ttl": 4 / 60})
    for key in ("got", "searched", "left", "kept"):
        store.put(("n",), key, {"text": key})
    store.put(("n",), "kept", {"text": "kept"}, ttl=None)
    for _ in range(10):
        time.sleep(1)
        assert store.get(("n",), "got") and store.search(("n",), query="searched")
    assert [item.key for item in store.search(("n",), refresh_ttl=False)] == ["got", "searched", "kept"]


class Scripted(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


@tool
def remember(fact: str, runtime: ToolRuntime) -> str:
    """Stores a fact."""
    runtime.store.put(("users", "sam"), runtime.tool_call_id, {"fact": fact})
    return "stored"


@tool
def recall(query: str, runtime: ToolRuntime) -> str:
    """Finds facts."""
    return "; ".join(hit.value["fact"] for hit in runtime.store.search(("users", "sam"), query=query))


def test_an_agent_remembers_across_a_restart(cluster, namespace):
    def run(name, **args):
        script = [AIMessage("", tool_calls=[{"name": name, "args": args, "id": "call-1"}]), AIMessage("Done.")]
        store = MnemoStore(Client(namespace, kubeconfig=cluster.kubeconfig))
        agent = create_agent(Scripted(messages=iter(script)), [remember, recall], store=store)
        return agent.invoke({"messages": [{"role": "user", "content": "Hello"}]})["messages"][-2].content

    assert [run("remember", fact="Rides a cargo bike.") for _ in range(2)] == ["stored"] * 2
    cluster.stop()
    cluster.start()
    assert run("recall", query="bikes") == "Rides a cargo bike."
