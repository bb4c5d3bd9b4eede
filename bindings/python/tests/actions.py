"""The actions of a policy test file, taken through the package's own classes."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import elitea_policy as ep

START = datetime(2030, 1, 1, tzinfo=UTC).timestamp()


def policy_of(sections):
    return ep.Policy.from_yaml(json.dumps({"version": 1, **sections}))


def of_error(error):
    return {**error.details, "error": error.code, "reason": error.reason, "message": error.message}


def parsed(arguments):
    return json.loads(arguments) if isinstance(arguments, str) else arguments


class World:
    """One case. Each public method is an action."""

    def __init__(self, sections):
        self.policy, self.seconds = policy_of(sections or {}), 0
        self.counters = self.policy.throttle(clock=self._clock)
        self.suspensions, self.agents, self.calls = [], {None: 0}, {}

    def _clock(self):
        return START + self.seconds

    def _now(self):
        return datetime.fromtimestamp(self._clock(), UTC)

    def decide(self, **call):
        return self.policy.decide(**call).to_dict()

    def guardrail(self, stage, text, tool_result=False, caller=None):
        guardrail = self.policy.guardrail(stage, **caller or {})
        checked = guardrail.check(text, kind="tool_result" if tool_result else "message")
        verdicts = [verdict.to_dict() for verdict in checked.verdicts]
        return {"text": checked.text, "blocked": checked.blocked, "verdicts": verdicts}

    def stream(self, chunks, caller=None):
        stream = self.policy.guardrail("output", **caller or {}).stream()
        pieces = [*map(stream.push, chunks), stream.finish()]
        return {"text": "".join(pieces), "pieces": pieces}

    def disclose(self, run_id="test-run", **call):
        return {"arguments": parsed(self.policy.disclose(run_id=run_id, **call))}

    def validate(self, contract, answer):
        return ep.OutputContract(contract).validate(answer).to_dict()

    def check_pattern(self, pattern):
        return {"size": ep.check_pattern(pattern)}

    def digest(self, arguments):
        return {"digest": ep.argument_digest(arguments)}

    def grounding(self, answer, sources):
        return {"grounding": ep.grounding(answer, sources)}

    def envelope(self, source, content):
        return {"text": ep.envelope(source, content)}

    def start_run(self, run_id="test-run", **options):
        self.run = self.policy.start_run(run_id=run_id, clock=self._clock, **options)
        self.calls = {}
        return {"caps": self.run.caps.to_dict()}

    def _agent(self, name):
        return self.run.agent(self.agents[name])

    def delegate(self, name, agent=None, **options):
        self.agents[name] = self._agent(agent).delegate(name, **options).index
        return {}

    def before_model(self, model, instructions="", messages=(), agent=None, **options):
        self.turn = self._agent(agent).before_model(model, instructions, messages, **options)
        return self.turn.to_dict()

    def after_model(self, text="", **reply):
        return {"text": self.run.after_model(self.turn, {"text": text, **reply}).text}

    def _note(self, call_id, step):
        self.latest, call = call_id, self.calls.setdefault(call_id, {"arguments": None})
        call[step.kind] = step
        if step.kind == "refuse":
            return {**of_error(step.error), "kind": step.kind, "message": step.message}
        if step.kind == "pause" and step.edited_arguments:
            call["arguments"] = step.edited_arguments
        return {**step.to_dict(), "arguments": parsed(getattr(step, "arguments", None))}

    def before_tool(self, id=None, arguments="{}", agent=None, **call):
        call_id = id or f"call-{len(self.calls) + 1}"
        step = self._agent(agent).before_tool(call_id, arguments=arguments, **call)
        self.calls[call_id] = {"arguments": arguments}
        return self._note(call_id, step)

    def wait(self, id, kind, agent=None):
        return self._note(id, self._agent(agent).wait(id, kind))

    def resume(self, id=None, arguments=None, **answer):
        call = self.calls[call_id := id or self.latest]
        step = self.run.resume(call["pause"].pause_id, answer, arguments or call["arguments"])
        return self._note(call_id, step)

    def after_tool(self, id=None, content="{}", **result):
        step = self.calls[id or self.latest]["proceed"]
        return {"text": self.run.after_tool(step, content, **result)}

    def finish(self, answer, agent=None):
        return self._agent(agent).finish(answer).to_dict()

    def restart(self, policy=None):
        self.policy = self.policy if policy is None else policy_of(policy)
        self.run = self.policy.restore_run(self.run.to_json(), clock=self._clock)
        return self.status()

    def status(self):
        return {
            "used": self.run.used.to_dict(),
            "pending": [pause.call_id for pause in self.run.pending],
            "stopped": self.run.stopped and self.run.stopped.code,
            "records": [record.to_dict() for record in self.run.records],
        }

    def throttle(self, caller=None, tokens=0):
        admission = self.counters.admit(**caller or {})
        self.counters.record_tokens(admission, tokens)
        return {"admitted": True, "rules": [*dict.fromkeys(c.rule for c in admission.ceilings)]}

    def egress(self, **destination):
        self.policy.admit_egress(**destination)
        return {"admitted": True}

    def _store(self, suspension):
        self.suspensions.append(replace(suspension, id=len(self.suspensions) + 1))
        return self.suspensions[-1].to_dict()

    def suspend(self, by, request):
        within = by.get("project_id")
        return self._store(ep.authorize_suspension(request, by, within=within, at=self._now()))

    def admit(self, **work):
        self.policy.admit_work(self.suspensions, **work)
        return {"admitted": True}

    def lift(self, id, by):
        step = ep.resume_step(self.suspensions[id - 1], by)
        change = {"resume_approved_by": by["user_id"]} if step == "approve" else {"active": False}
        self.suspensions[id - 1] = replace(self.suspensions[id - 1], **change)
        return {"step": step, "active": self.suspensions[id - 1].active}

    def breaker(self, tier, activity, override=None, **agent):
        self.policy.check_breaker_override(tier, override or {})
        if trip := self.policy.judge_breaker(tier, activity, override):
            self._store(self.policy.trip_suspension(trip, at=self._now(), **agent))
        resume_requires = self.policy.breaker_limits(tier, override).resume_requires
        return {"trip": trip and trip.to_dict(), "resume_requires": resume_requires}

    def audit(self, events, remove=None, alter=None):
        head, entries = None, []
        for sequence, event in enumerate(events, 1):
            event_id = f"00000000-0000-7000-8000-{sequence:012}"
            entry, head = ep.append_audit(head, event, event_id=event_id, at=self._now())
            if sequence == alter:
                entry.event["data"]["action"] += ".altered"
            entries += [] if sequence == remove else [entry]
        try:
            head = ep.verify_audit(head.project_id, entries, saved=head)
        except ep.PolicyError as error:
            return {"intact": False, "fault": error.reason, **error.details}
        return {"intact": True, "hash": head.last_hash}
