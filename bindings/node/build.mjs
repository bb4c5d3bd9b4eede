// Builds the package into dist/: the addon with cargo, the rest with tsc.
// `--debug`, or ELITEA_POLICY_DEBUG_BUILD=1 under npm, builds sooner and runs slower.

import { execFileSync, execSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";

const here = import.meta.dirname;
const root = join(here, "..", "..");
const dist = join(here, "dist");
// npm reads the standard output of `npm pack`, so the tools write to standard error.
const shown = { cwd: root, stdio: ["ignore", 2, 2] };

function buildAddon(profile) {
  const build = ["build", "--package", "elitea-policy-node", "--profile", profile];
  const messages = execFileSync("cargo", [...build, "--message-format=json-render-diagnostics"], {
    cwd: root,
    stdio: ["ignore", "pipe", 2],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  const artifacts = messages.trim().split("\n").map(JSON.parse);
  return artifacts.findLast(({ target }) => target?.name === "elitea_policy_node").filenames[0];
}

function compileTypeScript() {
  const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
  // npm installs no development packages before `npm pack` or an install from a folder.
  if (!existsSync(tsc)) {
    execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-dry-run", shown);
  }
  execFileSync(process.execPath, [tsc, "--project", here], shown);
}

try {
  const isDebug = process.argv.includes("--debug") || process.env.ELITEA_POLICY_DEBUG_BUILD;
  const addon = buildAddon(isDebug ? "dev" : "release");
  rmSync(dist, { recursive: true, force: true });
  compileTypeScript();
  copyFileSync(addon, join(dist, `${process.platform}-${process.arch}.node`));
  chmodSync(join(dist, "command.js"), 0o755);
} catch (error) {
  const advice = "building elitea-policy from source needs Rust: see https://rustup.rs";
  console.error(error.syscall === "spawnSync cargo" ? advice : error.message);
  process.exitCode = 1;
}
