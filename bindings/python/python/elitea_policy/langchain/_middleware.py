"""The hooks. Each loads the run from the graph's state, takes its steps and saves it again."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Annotated, Any, NotRequired, TypeAlias, Unpack, get_args

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from .. import Category, Claim, Policy, RunOptions, StepRecord, Tier
from .._types import Clock
from ..control import AdmissionOptions, ControlClient
from . import _calls
from ._model_call import ModelCall
from ._session import Host, Session, saved_calls, state_update
from ._tools import Declarations

Update: TypeAlias = dict[str, Any] | None
ToolResult: TypeAlias = ToolMessage | Command[Any]

_calling_tier: ContextVar[Tier] = ContextVar("elitea_policy_calling_tier", default="low")


class PolicyState(AgentState[Any]):
    """The saved run. It is private, so that no input can forge its tier or counters."""

    elitea_policy: NotRequired[Annotated[dict[str, str], PrivateStateAttr]]


class PolicyMiddleware(AgentMiddleware[PolicyState, Any, Any]):
    """Governs an agent: caps, guardrails, approvals, envelopes, disclosure and the contract.

    Put it last in `middleware`, so that it sees what really goes to the model and to the tools.
    Each invocation is one run. A call that needs a person is a LangGraph interrupt.

    Args:
        policy: A `Policy`, or a `ControlClient` whose service admits, stops and approves the runs.
        tier: The agent's risk tier.
        categories: The category of each of your own tools, by its name.
        toolkits: Tools by their toolkit, which is a built-in type or a name in the policy.
        owner: With a control service, the user whom the runs act for.
        claim: Called just before an approved call is made. It raises to stop a second use.
        on_records: Gets the run's id and its new step records. A record may come twice.
        clock: Returns seconds since 1970.
        options: As for `Policy.start_run`.
    """

    state_schema = PolicyState

    def __init__(
        self,
        policy: Policy | ControlClient,
        *,
        tier: Tier,
        categories: Mapping[str, Category] | None = None,
        toolkits: Mapping[str, Iterable[BaseTool | str]] | None = None,
        owner: str | None = None,
        claim: Callable[[Claim], object] | None = None,
        on_records: Callable[[str, list[StepRecord]], object] | None = None,
        clock: Clock = time.time,
        **options: Unpack[RunOptions],
    ) -> None:
        super().__init__()
        if not isinstance(policy, ControlClient):
            # A bad option fails here, and not at the first request.
            policy.start_run(tier=tier, run_id="trial", **options)
        self._host = Host(policy, clock, claim, on_records)
        self._declarations = Declarations(categories or {}, toolkits or {})
        self._tier, self._owner, self._options = tier, owner, options

    def before_agent(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        authority, clock = self._host.authority, self._host.clock
        # An agent that a tool of another one calls is held to its caller's tier.
        tier = max(self._tier, _calling_tier.get(), key=get_args(Tier).index)
        if isinstance(authority, ControlClient):
            admission = self._admission()
            run = authority.start_run(tier=tier, admission=admission, clock=clock, **self._options)
        else:
            run_id = str(uuid.uuid4())
            run = authority.start_run(tier=tier, run_id=run_id, clock=clock, **self._options)
        return state_update(run, {})

    def _admission(self) -> AdmissionOptions:
        admission = AdmissionOptions(toolkit_types=self._declarations.toolkit_names)
        if self._owner is not None:
            admission["owner"] = self._owner
        config = get_config().get("configurable", {})
        # A nested agent has its caller's thread, and must not supersede its pauses.
        if "thread_id" in config and "|" not in config.get("checkpoint_ns", ""):
            admission["conversation_id"] = str(config["thread_id"])
        return admission

    def before_model(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        if not saved_calls(state):
            return None
        session = Session(self._host, state)
        results = _calls.settle(session, state["messages"])
        return {"messages": results, **session.update()}

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ExtendedModelResponse[Any]:
        call = self._model_call(request)
        while True:
            prepared = call.prepare()
            with call.running():
                response = handler(prepared)
            if result := call.accept(response):
                return result

    def _model_call(self, request: ModelRequest[Any]) -> ModelCall:
        return ModelCall(Session(self._host, request.state), self._declarations, request)

    def after_model(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        if all(call.step["kind"] != "pause" for call in saved_calls(state).values()):
            return None
        session = Session(self._host, state)
        with session.ending_on_refusal():
            session.sync()
            _calls.ask_for_approvals(session)
        return session.update()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        session = Session(self._host, request.state)
        call = _calls.permitted(session, request.tool_call)
        if isinstance(call, ToolMessage):
            return call
        with _calling(session):
            return handler(request.override(tool_call=call))

    def after_agent(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        session = Session(self._host, state)
        # The result of a `return_direct` tool is the caller's, so it gets no envelope.
        _calls.settle(session, state["messages"])
        session.end()
        return session.update()

    # The steps may wait for the control service or work on large texts, so they leave the loop.

    async def abefore_agent(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    async def abefore_model(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        return await asyncio.to_thread(self.before_model, state, runtime)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        call = await asyncio.to_thread(self._model_call, request)
        while True:
            prepared = await asyncio.to_thread(call.prepare)
            with call.running():
                response = await handler(prepared)
            if result := await asyncio.to_thread(call.accept, response):
                return result

    async def aafter_model(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        return await asyncio.to_thread(self.after_model, state, runtime)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        session = await asyncio.to_thread(Session, self._host, request.state)
        call = await asyncio.to_thread(_calls.permitted, session, request.tool_call)
        if isinstance(call, ToolMessage):
            return call
        with _calling(session):
            return await handler(request.override(tool_call=call))

    async def aafter_agent(self, state: PolicyState, runtime: Runtime[Any]) -> Update:
        return await asyncio.to_thread(self.after_agent, state, runtime)


@contextlib.contextmanager
def _calling(session: Session) -> Iterator[None]:
    token = _calling_tier.set(session.run.tier)
    try:
        with session.keep_alive():
            yield
    finally:
        _calling_tier.reset(token)
