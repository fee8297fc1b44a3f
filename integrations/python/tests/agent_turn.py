"""Runs one turn of an agent whose model is scripted. With "die", the process is killed after its first tool call."""

import json
import os
import signal
import sys
import uuid

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from mnemo.openai_agents import MnemoSession

turn, question, fate = sys.argv[1:]


@function_tool
def look_up(step: int) -> str:
    if step == 2 and fate == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return f"result {step}"


# As with a real model, no two runs give the same ids.
calls = [[function_call("look_up", {"step": step}, call_id=uuid.uuid4().hex)] for step in (1, 2)]
model = ScriptedModel([*calls, [assistant_message("answer to " + question, item_id=uuid.uuid4().hex)]])
set_tracing_disabled(True)
agent = Agent(name="assistant", model=model, tools=[look_up])
Runner.run_sync(agent, question, session=MnemoSession("Sam@example.com", turn=turn))
print(json.dumps([item["content"] for item in model.calls[0].input if item.get("role") == "user"]))
