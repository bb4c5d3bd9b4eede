"""A scripted model and a small agent. Run as a program, it takes one step in a new process."""

import json
import sys

from elitea_policy import Policy
from elitea_policy.langchain import PolicyMiddleware
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

THREAD = {"configurable": {"thread_id": "t1"}}
ASK = {"messages": [{"role": "user", "content": "Go"}]}


class Scripted(BaseChatModel):
    replies: list
    model: str = "scripted"
    seen: list = []  # noqa: RUF012 (pydantic copies it)
    offered: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        self.offered = tools
        return self

    def _generate(self, messages, *_, **__):
        self.seen.append(messages)
        reply = self.replies.pop(0)
        message = AIMessage(reply) if isinstance(reply, str) else reply
        return ChatResult(generations=[ChatGeneration(message=message)])


class Streaming(Scripted):
    def _stream(self, messages, *_, **__):
        for character in self.replies.pop(0):
            yield ChatGenerationChunk(message=AIMessageChunk(character))


def calls(*requests):
    """A reply that asks for these `(tool, arguments)`."""
    asked = [{"id": f"c{n}", "name": name, "args": args} for n, (name, args) in enumerate(requests)]
    return AIMessage("", tool_calls=asked)


SEND = ("send_message", {"message": "Hi"})
LOOK = ("look_up", {"query": "a"})


class Desk:
    """An agent with a tool of its own and a Slack tool. `made` lists the calls that ran."""

    def __init__(self, replies, policy=None, *, model=Scripted, agent=None, **options):
        self.made = []

        @tool
        def look_up(query: str) -> str:
            """Finds things."""
            self.made.append(query)
            return f"found {query}"

        @tool
        def send_message(message: str) -> str:
            """Posts to Slack."""
            self.made.append(message)
            return "sent"

        declared = {"categories": {"look_up": "read"}, "toolkits": {"slack": [send_message]}}
        middleware = PolicyMiddleware(policy or Policy(), **{"tier": "high", **declared, **options})
        agent = {"checkpointer": InMemorySaver(), "system_prompt": "Help.", **(agent or {})}
        self.model = model(replies=list(replies))
        self.agent = create_agent(
            self.model,
            [look_up, send_message, *agent.pop("tools", ())],
            middleware=[*agent.pop("middleware", ()), middleware],
            **agent,
        )

    def invoke(self, request=ASK, config=THREAD):
        return self.agent.invoke(request, config)

    def answer(self, answer):
        return self.invoke(Command(resume=answer))


def question(result):
    (interrupt,) = result["__interrupt__"]
    return interrupt.value


if __name__ == "__main__":
    database, step = sys.argv[1:]
    with SqliteSaver.from_conn_string(database) as saver:
        replies = [calls(LOOK), calls(SEND)] if step == "start" else [calls(LOOK), "Done"]
        desk = Desk(replies, agent={"checkpointer": saver}, run_caps={"max_tool_calls": 2})
        try:
            outcome = question(desk.invoke() if step == "start" else desk.answer(step))["tool"]
        except Exception as error:
            outcome = error.code
    print(json.dumps([outcome, desk.made]))
