"""The policy file, and everything that starts from it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Self, Unpack, cast, overload

import elitea_policy as api

from . import _arguments, _native
from ._types import Arguments, Category, Citations, Clock, Json, Stage, StrPath, Tier
from ._wire import ask, call, decode, encode, more


class Policy(_native.Policy):
    """A loaded policy. It is immutable, and safe to share between threads and to pickle.

    `Policy()` has the defaults of a file that holds only `version: 1`.
    """

    __slots__ = ()

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Loads a policy file, whole or not at all."""
        return cls(cls._load(path))

    @classmethod
    def from_yaml(cls, text: str) -> Self:
        """Loads a policy from YAML or JSON text, whole or not at all."""
        return cls(cls._parse(text))

    def start_run(
        self,
        *,
        tier: Tier,
        run_id: str,
        clock: Clock = time.time,
        **options: Unpack[api.RunOptions],
    ) -> api.Run:
        """Starts a run. `run_id` must be one that no other run has."""
        state = _native.Run.start(self, tier, run_id, more(options), clock())
        return api.Run(self, state, clock)

    def restore_run(self, saved: str, *, clock: Clock = time.time) -> api.Run:
        """Continues a run from `Run.to_json` after a restart, under this policy.

        It counts as having read untrusted content, since a result may have come after the save.
        """
        return api.Run(self, _native.Run.from_json(self, saved, restarted=True), clock)

    def guardrail(
        self, stage: Stage | Literal["embeddings"], **caller: Unpack[api.Caller]
    ) -> _native.Guardrail:
        """The `guardrails` entries of one stage whose scope matches the caller."""
        return self._guardrail(stage, encode(caller))

    def explain(
        self,
        toolkit: str,
        tool: str,
        tier: Tier,
        *,
        toolkit_name: str | None = None,
        arguments: Arguments | None = None,
        after_read: bool = False,
        pinned: Category | None = None,
        host_requires_approval: bool = False,
        direct: bool = False,
    ) -> api.Explanation:
        """Decides as `decide` does, and lists every rule that bears on the call."""
        try:
            text = None if arguments is None else _native.arguments_text(arguments)
        except api.PolicyError:
            text = None
        return ask(
            api.Explanation,
            "explain",
            self,
            toolkit=toolkit,
            tool=tool,
            tier=tier,
            toolkit_name=toolkit_name,
            arguments=text,
            after_read=after_read,
            pinned=pinned,
            host_requires_approval=host_requires_approval,
            direct=direct,
        )

    def tool(
        self,
        toolkit: str,
        tool: str,
        *,
        toolkit_name: str | None = None,
        pinned: Category | None = None,
    ) -> api.ToolFacts:
        """A tool's category, where that comes from, and its price."""
        names = {"toolkit": toolkit, "tool": tool, "toolkit_name": toolkit_name}
        return ask(api.ToolFacts, "tool", self, pinned=pinned, **names)

    @overload
    def disclose(
        self,
        toolkit: str,
        tool: str,
        arguments: str,
        *,
        run_id: str,
        toolkit_name: str | None = None,
        project: Json | None = None,
    ) -> str: ...

    @overload
    def disclose(
        self,
        toolkit: str,
        tool: str,
        arguments: Json,
        *,
        run_id: str,
        toolkit_name: str | None = None,
        project: Json | None = None,
    ) -> dict[str, Any]: ...

    def disclose(
        self,
        toolkit: str,
        tool: str,
        arguments: str | Json,
        *,
        run_id: str,
        toolkit_name: str | None = None,
        project: Json | None = None,
    ) -> Any:
        """A copy of the arguments, with the marker on each text that the tool sends outside.

        Call it after any approval. `project` is the project's own `disclosure` settings.
        """
        text = _native.arguments_text(arguments)
        options = toolkit_name is not None or project is not None
        request = encode({"toolkit_name": toolkit_name, "project": project}) if options else None
        marked = self._disclose(toolkit, tool, text, run_id, request)
        return _arguments.like(arguments, marked)

    def system_prompt(self, instructions: str, *, citations: Citations = "off") -> str:
        """The author's instructions between the preambles and the citation rule."""
        return ask(str, "system_prompt", self, instructions=instructions, citations=citations)

    def run_caps(self, tier: Tier, run_caps: Json | None = None) -> api.RunCaps:
        """The caps of a run at this tier, lowered by the author's `run_caps`."""
        return ask(api.RunCaps, "run_caps", self, tier=tier, run_caps=run_caps)

    def model_cost(self, model: str, usage: api.Usage | Json) -> Decimal | None:
        """What a model call costs in dollars, or `None` if the model has no price."""
        cost = call("model_cost", self, model=model, usage=usage)
        return None if cost is None else decode(Decimal, cost)

    def ceilings(self, **caller: Unpack[api.Caller]) -> api.Ceilings:
        """The rate limits on a caller. A `Throttle` counts against them."""
        return ask(api.Ceilings, "ceilings", self, caller=caller)

    def throttle(self, *, clock: Clock = time.time) -> api.Throttle:
        """New counters for `rate_limits`, at zero."""
        return api.Throttle(self, clock=clock)

    def admit_egress(
        self, host: str, *, port: int = 443, address: str | None = None, named: bool = False
    ) -> None:
        """Raises unless a connection may go to this host and, if given, its resolved address.

        `named` says that the operator named the host, as an allowlist item would.
        """
        call("admit_egress", self, host=host, port=port, address=address, named=named)

    def requires_hitl(self, tier: Tier) -> bool:
        """Whether a pipeline needs an approval on every path to a send or a payment."""
        return ask(bool, "requires_hitl", self, tier=tier)

    def check_pipeline(
        self,
        yaml: str | None,
        *,
        tier: Tier,
        toolkits: Sequence[Json] = (),
        children: Sequence[Json] = (),
    ) -> list[api.PipelineFinding]:
        """Follows every path of a pipeline and its children."""
        pipeline = {"yaml": yaml, "tier": tier, "toolkits": toolkits, "children": children}
        return ask(list[api.PipelineFinding], "check_pipeline", self, pipeline=pipeline)

    def admit_pipeline(
        self,
        yaml: str | None,
        *,
        tier: Tier,
        toolkits: Sequence[Json] = (),
        children: Sequence[Json] = (),
    ) -> None:
        """Raises the first finding of `check_pipeline` that keeps a run from starting."""
        pipeline = {"yaml": yaml, "tier": tier, "toolkits": toolkits, "children": children}
        call("admit_pipeline", self, pipeline=pipeline)

    def lint(self, files: Mapping[str, str], *, tier: Tier | None = None) -> api.Report:
        """Checks agent, pipeline and policy files, given as their texts by their names."""
        return ask(api.Report, "lint", self, files=_sources(files), tier=tier)

    def graph(
        self, files: Mapping[str, str], name: str, *, tier: Tier | None = None
    ) -> list[api.Chart]:
        """Draws each pipeline in the file `name`. The other files supply its children."""
        return ask(list[api.Chart], "graph", self, files=_sources(files), name=name, tier=tier)

    def tier_of_file(self, path: StrPath) -> Tier | None:
        """The tier that `agents` gives a path from the policy's folder."""
        return cast(Tier | None, call("tier_of_file", self, path=path))

    def admit_work(
        self,
        suspensions: Iterable[api.Suspension | Json],
        *,
        project_id: int | None = None,
        agent_id: int | None = None,
        toolkit_type: str | None = None,
    ) -> None:
        """Raises if an active suspension covers the work, and names the widest one."""
        work = {"project_id": project_id, "agent_id": agent_id, "toolkit_type": toolkit_type}
        call("admit_work", self, suspensions=list(suspensions), work=work)

    def breaker_limits(self, tier: Tier, overrides: Json | None = None) -> api.BreakerLimits:
        """The breaker's limits at a tier, tightened by an agent's own."""
        return ask(api.BreakerLimits, "breaker_limits", self, tier=tier, overrides=overrides)

    def check_breaker_override(self, tier: Tier, overrides: Json) -> None:
        """Raises if an agent's own limits are looser than its tier's."""
        call("check_breaker_override", self, tier=tier, overrides=overrides)

    def judge_breaker(
        self, tier: Tier, activity: Json, overrides: Json | None = None
    ) -> api.Trip | None:
        """The first of the breaker's rules that an agent's recent activity breaks."""
        trip = call("judge_breaker", self, tier=tier, activity=activity, overrides=overrides)
        return None if trip is None else decode(api.Trip, trip)

    def trip_suspension(
        self, trip: api.Trip, *, project_id: int, agent_id: int, at: datetime | None = None
    ) -> api.Suspension:
        """The suspension to store for a trip."""
        agent = {"project_id": project_id, "agent_id": agent_id}
        return ask(api.Suspension, "trip_suspension", self, trip=trip, at=at, **agent)

    def is_storm(self, trips: Sequence[api.Trip]) -> bool:
        """Whether so many agents fail at once that none should be stopped for failing."""
        return ask(bool, "is_storm", self, trips=trips)

    def test(self, cases: str) -> api.ScenarioReport:
        """Runs the text of a policy test file, as `elitea-policy test` does."""
        return ask(api.ScenarioReport, "test", self, text=cases)

    def diff(self, new: Policy) -> api.Diff:
        """What `new` loosens and tightens."""
        if not isinstance(new, Policy):
            raise TypeError("`diff` takes another `Policy`")
        return ask(api.Diff, "diff", self, new=new.source)

    @property
    def settings(self) -> dict[str, Any]:
        """Every section, with its defaults filled in."""
        return cast(dict[str, Any], call("settings", self))

    def __eq__(self, other: object) -> bool:
        return self.digest == other.digest if isinstance(other, Policy) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Callable[[str], Self], tuple[str]]:
        return self.from_yaml, (self.source,)

    def __repr__(self) -> str:
        return f"<Policy {self.digest}>"


def _sources(files: Mapping[str, str]) -> list[dict[str, str]]:
    if not isinstance(files, Mapping):
        raise TypeError("`files` must map each file's name to its text")
    return [{"name": name, "text": text} for name, text in files.items()]
