import asyncio
import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from agents import SQLiteSession

import mnemo
from mnemo.openai_agents import MnemoSession


def said(text):
    return {"role": "user", "content": text}


def some_item(rng):
    text, call = rng.choice(["", " ", "hello", "é\x00\x85😀"]), rng.choice("abc")
    output = [{"type": "output_text", "text": text, "annotations": []}]
    return rng.choice(
        [
            said(text),
            said([{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}]),
            {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": output},
            {"type": "function_call", "call_id": call, "name": "f", "arguments": '{"n": 1.0}'},
            {"type": "function_call_output", "call_id": call, "output": text},
            {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": None},
            {"type": "from_the_future", "numbers": [2**70, 1.0, 1e-7]},
            {"type": "item_reference", "id": "a"},
        ]
    )


@pytest.mark.parametrize(("seed", "turn"), [(0, None), (1, None), (2, "turn")])
def test_it_answers_as_the_built_in_session_does(client, seed, turn):
    async def main():
        rng, ours, theirs = random.Random(seed), MnemoSession("a b", client, turn=turn), SQLiteSession("a b")
        for _ in range(150):
            calls = [
                ("add_items", [some_item(rng) for _ in range(rng.randrange(4))]),
                ("get_items", rng.choice([None, -1, 0, 1, 3, 5000])),
                ("pop_item",),
                ("clear_session",),
            ]
            name, *args = rng.choices(calls, [8, 8, 4, 1])[0]
            assert repr(await getattr(ours, name)(*args)) == repr(await getattr(theirs, name)(*args)), (name, args)

    asyncio.run(main())


def test_concurrent_pops_each_get_another_item(client):
    async def main():
        await MnemoSession("s", client).add_items([said(str(i)) for i in range(6)])
        popped = await asyncio.gather(*(MnemoSession("s", client).pop_item() for _ in range(6)))
        assert sorted(item["content"] for item in popped) == list("012345")

    asyncio.run(main())


def test_a_lost_answer_neither_adds_nor_pops_twice(faulty):
    async def main():
        session = MnemoSession("s", faulty)
        await session.add_items([said("a")])
        faulty.faults[:] = ["lose"]
        await session.add_items([said("b"), said("c")])
        faulty.faults[:] = [None, "lose"]
        assert await session.pop_item() == said("c")
        assert await session.get_items() == [said("a"), said("b")]

    asyncio.run(main())


def test_a_turn_is_stored_once(client):
    async def main():
        slow, again = (MnemoSession("s", client, turn="1") for _ in range(2))
        await slow.add_items([said("one")])
        await again.add_items([said("one")])
        with pytest.raises(mnemo.BasisConflictError):
            await slow.add_items([said("late")])
        await MnemoSession("s", client, turn="2").add_items([said("two")])
        with pytest.raises(mnemo.OperationConflictError, match="run before"):
            await MnemoSession("s", client, turn="1").get_items()
        assert await MnemoSession("s", client).get_items() == [said("one"), said("two")]

    asyncio.run(main())


def test_an_agent_that_is_killed_in_mid_turn_doubles_no_message(client):
    def run(*args):
        script = Path(__file__).with_name("agent_turn.py")
        return subprocess.run([sys.executable, script, *args], stdout=subprocess.PIPE, text=True)

    def stored():
        messages = client.transcript(mnemo.name_for("Sam@example.com")).messages().messages
        return [message.content for message in messages if not message.content.startswith("look_up")]

    assert run("1", "first", "live").returncode == 0
    first = stored()
    assert run("2", "second", "die").returncode == -signal.SIGKILL
    assert stored() == [*first, "second", "result 1"]
    assert json.loads(run("2", "second", "live").stdout) == ["first", "second"]
    assert stored() == [*first, "second", "result 1", "result 2", "answer to second"]
