#!/usr/bin/env node
import { addon, guarded } from "./native.js";

const COULD_NOT_RUN = 2;

try {
  process.exitCode = guarded(() => addon.runCommand(process.argv.slice(1)));
} catch (error) {
  console.error(String(error));
  process.exitCode = COULD_NOT_RUN;
}
