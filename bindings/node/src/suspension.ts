// Who may do what, and the kill switch.

import type { Trip } from "./breaker.js";
import type { Moment } from "./terms.js";
import { call, now } from "./wire.js";

/** The holder of a token. Without a project, the role holds on the whole platform. */
export interface Principal {
  user_id: number;
  user?: string;
  role: "super_admin" | "admin" | "editor" | "viewer" | "worker";
  project_id?: number | null;
}

/** Something that a role may do. */
export type Permission =
  | "safety.suspend"
  | "safety.override_cap"
  | "configuration.governance"
  | "models.project_settings.edit"
  | "runs.read"
  | "runs.execute"
  | "runs.cancel"
  | "approvals.decide"
  | "audit.read"
  | "models.call";

/** Who can lift a suspension. */
export type ResumeRule = "any_admin" | "governance_role" | "two_person";

/** What a suspension stops. `application_id` is an agent's id. */
export interface SuspensionTarget {
  scope: "agent" | "toolkit_type" | "project" | "platform";
  project_id?: number | null;
  application_id?: number | null;
  toolkit_type?: string | null;
}

/** A suspension, as the control service lists it. */
export interface Suspension extends SuspensionTarget {
  id: number;
  reason?: string;
  actor_id?: number;
  source?: "manual" | "breaker" | "certification" | "self_test";
  resume_requires?: ResumeRule;
  created_at?: string;
  cancelled_runs?: number;
  /** True, if not given. */
  active?: boolean;
  resumed_at?: string | null;
  resumed_by?: number | null;
  resume_reason?: string | null;
  breaker?: Trip | null;
  resume_approved_by?: number | null;
  resume_approved_at?: string | null;
}

/** A request to suspend. For the whole platform, `confirm` must be `STOP`. */
export interface SuspensionRequest extends SuspensionTarget {
  reason: string;
  resume_requires?: ResumeRule;
  confirm?: string;
}

/** Whether `caller` has a permission in a project, or on the platform if none is given. */
export function may(caller: Principal, permission: Permission, projectId?: number): boolean {
  return call("may", { caller, permission, projectId });
}

/** The toolkit types that are stopped, for a run's `suspendedToolkitTypes`. */
export function suspendedToolkitTypes(suspensions: readonly Suspension[]): string[] {
  return call("suspended_toolkit_types", { suspensions });
}

/** The suspension to store, if `caller` may ask for it. `within` confines it to a project. */
export function authorizeSuspension(
  request: SuspensionRequest,
  caller: Principal,
  options: { within?: number; at?: Moment } = {},
): Required<Suspension> {
  return call("authorize_suspension", { at: now(), ...options, request, caller });
}

/** What a request to resume does: `approve` is the first of two people. Throws if it is refused. */
export function resumeStep(suspension: Suspension, caller: Principal): "approve" | "resume" {
  return call("resume_step", { suspension, caller });
}
