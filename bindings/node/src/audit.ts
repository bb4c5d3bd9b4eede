// The audit chain: CloudEvents, each bound by a hash to the one before it.

import type { Moment } from "./terms.js";
import { call, now } from "./wire.js";

/** What an event is about. */
export type AuditKind = `ai.elitea.security.v1.${
  | "agent.approval"
  | "agent.cap.override"
  | "agent.breaker"
  | "agent.lifecycle"
  | "config.changed"}`;

type AuditText =
  | "principal_ref"
  | "actor_fidelity"
  | "authentication_ref"
  | "agent_binding_id"
  | "authority_id"
  | "mandate_ref"
  | "delegation_ref"
  | "grant_ref"
  | "workload_id"
  | "execution_id"
  | "invocation_id"
  | "decision_id"
  | "resource_type"
  | "resource_id"
  | "policy_revision_id"
  | "arrangement"
  | "correlation_id"
  | "chain_head"
  | "tool_name"
  | "toolkit_name"
  | "arguments_digest";

type AuditCount =
  "calling_application_id" | "authorization_epoch" | "revocation_epoch" | "chain_length";

/** The facts of an event. Project 0 is the platform's own chain. */
export interface AuditData extends Partial<Record<AuditText, string> & Record<AuditCount, number>> {
  tenant_project_id: number;
  action: string;
  effect?: "allow" | "deny";
  reasons?: string[];
  actor_chain?: string[];
}

/** An event before it has a place in a chain. */
export interface AuditDraft {
  type: AuditKind;
  data: AuditData;
}

/** One line of `elitea-policy-server audit export`. */
export interface AuditEntry {
  event: AuditDraft & {
    specversion: string;
    id: string;
    source: string;
    subject?: string;
    time: string;
    datacontenttype: string;
    dataschema: string;
    partitionkey: string;
    sequence: string;
    ocsfclassuid: number;
    ocsfcategoryuid: number;
  };
  prev_hash: string;
  hash: string;
}

/** The end of a project's chain. */
export interface AuditHead {
  project_id: number;
  last_seq: number;
  last_hash: string;
}

/** Adds an event after `head`, or starts a chain if that is `null`. `id` must be unique. */
export function appendAudit(
  head: AuditHead | null,
  draft: AuditDraft,
  options: { id: string; at?: Moment },
): { entry: AuditEntry; head: AuditHead } {
  return call("append_audit", { at: now(), ...options, head, draft });
}

/**
 * Checks a project's whole chain, and gives its head. Only a head that was `saved` elsewhere can
 * show that the end was cut off.
 *
 * @throws `audit_chain_broken`, with the `sequence` in its `details`.
 */
export function verifyAudit(
  projectId: number,
  entries: readonly AuditEntry[],
  options: { saved?: AuditHead } = {},
): AuditHead {
  return call("verify_audit", { ...options, projectId, entries });
}
