// Agent, pipeline and policy files.

import { fileURLToPath } from "node:url";
import { invalidInput, requireText } from "./errors.js";
import type { JsonObject, JsonValue } from "./json.js";
import type { Category, Tier } from "./terms.js";
import { call, fromWire } from "./wire.js";

/** A position in a file, counted from 1. */
export interface Place {
  file: string;
  line: number;
  column: number;
  /** The zip that holds the file. */
  archive?: string;
}

/** A problem in a pipeline. */
export interface PipelineFinding {
  code: string;
  severity: "error" | "warning";
  message: string;
  reason?: string;
  node_id?: string;
  /** The ids of the nodes that lead there. */
  path?: string[];
  /** The tier that applied, if the finding depends on it. */
  tier?: Tier;
  help?: string;
}

/** A problem in a file. No part of it holds a secret. */
export interface Finding extends PipelineFinding, Place {
  note?: string;
  related?: (Place & { message: string })[];
}

/** What `elitea-policy check --format json` prints. */
export interface Report {
  /** How many agent and pipeline files were checked. */
  files: number;
  findings: Finding[];
}

/** A pipeline, or an agent if it has no `yaml`. */
export interface PipelineSpec {
  yaml?: string;
  tier: Tier;
  toolkits?: { name: string; type?: string; pinned?: Record<string, Category> }[];
  /** The agents and pipelines that it calls, at any depth. */
  children?: (Omit<PipelineSpec, "children"> & { name: string })[];
}

/** One pipeline as a Mermaid flowchart. */
export interface Chart {
  name: string;
  version: string;
  mermaid: string;
}

/** What a new policy changes. */
export interface Diff {
  /** Whether it lets anything through that the old one stopped. */
  loosens: boolean;
  changes: { direction: "looser" | "tighter" | "neutral"; setting: string; message: string }[];
  text: string;
  markdown: string;
}

/** The outcome of a policy test file. */
export interface TestReport {
  passed: number;
  failed: number;
  cases: {
    name: string;
    failures: { line: number; column: number; message: string }[];
    result: JsonValue;
  }[];
}

/** A tool of a built-in toolkit type. */
export interface BuiltinTool {
  toolkitType: string;
  name: string;
  category: Category;
  rawRequest: boolean;
}

/** @internal */
export function pathText(path: string | URL): string {
  return path instanceof URL ? fileURLToPath(path) : path;
}

/** @internal */
export function sourceList(files: Readonly<Record<string, string>>): object[] {
  if (Object.prototype.toString.call(files) !== "[object Object]") {
    throw invalidInput("`files` must be an object that maps each file's name to its text");
  }
  return Object.entries(files).map(([name, text]) => {
    requireText(name, text);
    return { name, text };
  });
}

/**
 * Checks files, folders and zips as `elitea-policy check` does: under the policy file `policy`, or
 * else the nearest one, and at `tier` or higher.
 */
export function checkPaths(
  paths: string | URL | readonly (string | URL)[],
  options: { policy?: string | URL; tier?: Tier } = {},
): Report {
  const policy = options.policy && pathText(options.policy);
  return call("check_paths", { ...options, policy, paths: [paths].flat().map(pathText) });
}

/** Every code that a finding can have. */
export function lintRules(): { code: string; summary: string }[] {
  return call("lint_rules");
}

/** Every tool of the built-in toolkit types. */
export function builtinTools(): BuiltinTool[] {
  return call<object[]>("builtin_tools").map(fromWire<BuiltinTool>);
}

/** The JSON Schema of the policy file. */
export function policySchema(): JsonObject {
  return call("policy_schema");
}
