// Each action of a policy test as calls of this package. Results have their names on the wire.

import * as elitea from "elitea-policy";
import { policyOf } from "../support.mjs";

const RUN_ID = "test-run";

const rename = (name) => (object) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [name(key), value]));
const camel = rename((key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()));
const snake = rename((key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
const parsed = (args) => (typeof args === "string" ? JSON.parse(args) : args);

export function ofError({ code, reason, message, details }) {
  return { ...details, error: code, reason, message };
}

const single = {
  decide: ({ toolkit, tool, ...options }, { policy }) =>
    snake(policy.decide(toolkit, tool, camel(options))),
  disclose: ({ toolkit, tool, arguments: args, run_id = RUN_ID, ...options }, { policy }) => ({
    arguments: parsed(policy.disclose(toolkit, tool, args, camel({ run_id, ...options }))),
  }),
  guardrail: ({ stage, text, tool_result, caller = {} }, { policy }) => {
    const kind = tool_result ? "tool_result" : "message";
    const { error: _, ...checked } = policy.guardrail(stage, camel(caller)).check(text, { kind });
    return checked;
  },
  stream: ({ chunks, caller = {} }, { policy }) => {
    const stream = policy.guardrail("output", camel(caller)).stream();
    const pieces = [...chunks.map((chunk) => stream.push(chunk)), stream.finish()];
    return { pieces, text: pieces.join("") };
  },
  validate: ({ contract, answer }) => new elitea.OutputContract(contract).validate(answer),
  check_pattern: ({ pattern }) => ({ size: elitea.checkPattern(pattern) }),
  digest: (given) => ({ digest: elitea.argumentDigest(given.arguments) }),
  grounding: ({ answer, sources }) => ({ grounding: elitea.grounding(answer, { sources }) }),
  envelope: ({ source, content }) => ({ text: elitea.envelope(source, content) }),
};

function note(world, id, step) {
  const call = { ...world.calls.get(id), [step.kind]: step };
  call.arguments = step.editedArguments ?? call.arguments;
  world.calls.set(id, call);
  world.latest = id;
  if (step.kind === "refuse")
    return { ...ofError(step.error), kind: step.kind, message: step.message };
  return snake({ ...step, arguments: parsed(step.arguments) });
}

const agentOf = (world, name) => (name ? world.run.agent(world.agents[name]) : world.run);

const run = {
  start_run: (options, world) => {
    world.run = world.policy.startRun(camel({ run_id: RUN_ID, ...options }));
    Object.assign(world, { agents: {}, calls: new Map() });
    return { caps: world.run.caps };
  },
  delegate: ({ name, agent, ...options }, world) => {
    world.agents[name] = agentOf(world, agent).delegate(name, camel(options)).index;
    return {};
  },
  before_model: (
    { model, instructions = "", messages = [], tools = [], agent, ...more },
    world,
  ) => {
    const conversation = [messages.map(camel), tools.map(camel)];
    world.turn = agentOf(world, agent).beforeModel(model, instructions, ...conversation, more);
    return snake({ ...world.turn, messages: world.turn.messages.map(snake) });
  },
  after_model: (reply, world) => world.run.afterModel(world.turn, { text: "", ...reply }),
  before_tool: ({ id, toolkit, tool, arguments: args = {}, agent, ...options }, world) => {
    const callId = id ?? `call-${world.calls.size + 1}`;
    const step = agentOf(world, agent).beforeTool(callId, toolkit, tool, args, camel(options));
    world.calls.set(callId, { arguments: args });
    return note(world, callId, step);
  },
  wait: ({ id, kind, agent }, world) => note(world, id, agentOf(world, agent).wait(id, kind)),
  resume: ({ id: given, arguments: args, ...resolution }, world) => {
    const id = given ?? world.latest;
    const call = world.calls.get(id);
    return note(
      world,
      id,
      world.run.resume(call.pause.pauseId, resolution, args ?? call.arguments),
    );
  },
  after_tool: ({ id, content = {}, ...options }, world) => ({
    text: world.run.afterTool(world.calls.get(id ?? world.latest).proceed, content, options),
  }),
  finish: ({ answer, agent }, world) => snake(agentOf(world, agent).finish(answer)),
  restart: ({ policy }, world) => {
    if (policy) world.policy = policyOf(policy);
    world.run = world.policy.restoreRun(world.run.toJson());
    return run.status({}, world);
  },
  status: (_, { run: { used, pending, stopped, records } }) => ({
    used,
    pending: pending.map(({ callId }) => callId),
    stopped: stopped?.code ?? null,
    records,
  }),
};

function store({ suspensions }, suspension) {
  suspensions.push({ ...suspension, id: suspensions.length + 1 });
  return suspensions.at(-1);
}

const services = {
  throttle: ({ caller = {}, tokens = 0 }, world) => {
    world.throttle ??= world.policy.throttle();
    const admission = world.throttle.admit(camel(caller));
    world.throttle.recordTokens(admission, tokens);
    return { admitted: true, rules: [...new Set(admission.ceilings.map(({ rule }) => rule))] };
  },
  egress: ({ host, ...options }, { policy }) => {
    policy.admitEgress(host, options);
    return { admitted: true };
  },
  suspend: ({ by, request }, world) =>
    store(world, elitea.authorizeSuspension(request, by, { within: by.project_id })),
  admit: (work, { policy, suspensions }) => {
    policy.admitWork(suspensions, camel(work));
    return { admitted: true };
  },
  lift: ({ id, by }, { suspensions }) => {
    const suspension = suspensions[id - 1];
    const step = elitea.resumeStep(suspension, by);
    if (step === "approve") suspension.resume_approved_by = by.user_id;
    else suspension.active = false;
    return { step, active: suspension.active };
  },
  breaker: ({ tier, activity, override = {}, ...agent }, world) => {
    const { policy } = world;
    policy.checkBreakerOverride(tier, override);
    const trip = policy.judgeBreaker(tier, activity, override);
    if (trip) store(world, policy.tripSuspension(trip, camel(agent)));
    return { trip, resume_requires: policy.breakerLimits(tier, override).resume_requires };
  },
  audit: ({ events, remove, alter }) => {
    let head = null;
    const entries = events.map((draft, index) => {
      const id = `00000000-0000-7000-8000-${String(index + 1).padStart(12, "0")}`;
      const appended = elitea.appendAudit(head, draft, { id });
      head = appended.head;
      return appended.entry;
    });
    if (alter) entries[alter - 1].event.data.action += ".altered";
    if (remove) entries.splice(remove - 1, 1);
    try {
      const { last_hash } = elitea.verifyAudit(head.project_id, entries, { saved: head });
      return { intact: true, hash: last_hash };
    } catch ({ reason, details }) {
      return { intact: false, sequence: details.sequence, fault: reason };
    }
  },
};

export const ACTIONS = { ...single, ...run, ...services };
