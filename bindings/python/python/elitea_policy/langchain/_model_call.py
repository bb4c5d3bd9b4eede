"""One governed call of the model, with any retry that the output contract asks for."""

import contextlib
from collections.abc import Iterator
from typing import Any

from langchain.agents.middleware.types import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.types import Command

from .. import Retry
from . import _calls, _messages
from ._session import Session
from ._tools import Declarations, name_of


class ModelCall:
    """Call `prepare`, the model inside `running`, then `accept`, until that gives a result."""

    def __init__(
        self, session: Session, declarations: Declarations, request: ModelRequest[Any]
    ) -> None:
        self._session = session
        self._declarations = declarations
        self._request = request
        self._retries: list[AnyMessage] = []
        self._model, self._provider = _identity(request.model)
        self._guardrail = session.run.guardrail("output", self._model, provider=self._provider)
        with session.ending_on_refusal():
            session.sync()
            self._check_tools()

    def _check_tools(self) -> None:
        policy, tier, tools = self._session.policy, self._session.run.tier, self._request.tools
        self._declarations.require_declared(policy, tier, map(name_of, tools))
        for tool in tools:
            if isinstance(tool, dict) and "function" not in tool:
                self._declarations.require_ungated(policy, tier, name_of(tool))

    def prepare(self) -> ModelRequest[Any]:
        request, toolkit = self._request, self._declarations.toolkit
        history = [*map(_messages.enveloped, request.messages), *self._retries]
        system = request.system_message or SystemMessage("")
        tools = [
            {"toolkit": toolkit(name_of(tool)), "name": name_of(tool), "tool": tool}
            for tool in request.tools
        ]
        with self._session.ending_on_refusal():
            self._turn = turn = self._session.run.before_model(
                self._model,
                str(system.text),
                map(_messages.to_dict, history),
                tools,
                provider=self._provider,
            )
        return request.override(
            system_message=_messages.with_text(system, turn.system),
            messages=list(map(_messages.updated, history, turn.messages)),
            tools=[offered["tool"] for offered in turn.tools],
        )

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Keeps tokens that may yet be masked or rejected out of the graph's message stream."""
        config = ensure_config()
        if self._guardrail.enforces or not self._turn.may_stream:
            config["tags"] = [*config.get("tags", []), TAG_NOSTREAM]
        token = var_child_runnable_config.set(config)
        try:
            with self._session.keep_alive():
                yield
        finally:
            var_child_runnable_config.reset(token)

    def accept(self, response: ModelResponse[Any]) -> ExtendedModelResponse[Any] | None:
        with self._session.ending_on_refusal():
            response = self._screened(response)
            message = _reply_in(response.result)
            answered = {m.tool_call_id for m in response.result if isinstance(m, ToolMessage)}
            calls = [call for call in message.tool_calls if call["id"] not in answered]
            _calls.gate(self._session, self._declarations, calls)
            if not message.tool_calls:
                end = self._session.run.finish(str(message.text))
                if isinstance(end, Retry):
                    self._retries += _messages.from_dicts(end.retry_messages)
                    return None
                if end.grounding:
                    message.response_metadata = {
                        **message.response_metadata,
                        "grounding": end.grounding,
                    }
        return ExtendedModelResponse(response, Command(update=self._session.update()))

    def _screened(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        message = _reply_in(response.result)
        reply = self._session.run.after_model(self._turn, _messages.to_reply(message))
        result = [
            _messages.with_reply(message, reply) if m is message else m for m in response.result
        ]
        structured = response.structured_response
        if self._guardrail.enforces:
            result = _messages.screened(self._guardrail, result)
            if structured is not None:
                structured = _messages.screened_value(self._guardrail, structured)
        return ModelResponse(result, structured)


def _reply_in(result: list[BaseMessage]) -> AIMessage:
    return [message for message in result if isinstance(message, AIMessage)][-1]


def _identity(model: Any) -> tuple[str, str | None]:
    """The model's and the provider's name, as LangChain reports them to tracers."""
    names = model._get_ls_params()
    return names.get("ls_model_name") or type(model).__name__, names.get("ls_provider")
