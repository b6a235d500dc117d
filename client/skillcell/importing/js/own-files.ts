// The files that a source names by a relative path: it reads those of --input, and writes to --out.

import { existsSync, lstatSync, readdirSync, readFileSync, symlinkSync, unlinkSync } from "node:fs";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import { stop } from "./run";

const { SKILLCELL_IN: INPUTS, SKILLCELL_OUT: OUTPUTS, HOME: SCRATCH } = process.env;

/** A source gets the variables that the caller puts in this file, and none of the caller's own. */
export function loadVariables(): void {
  const file = `${INPUTS}/variables.env`;
  if (existsSync(file)) Object.assign(process.env, parseEnv(readFileSync(file, "utf8")));
}

/** Fails if the arguments or the result name a file that was saved where it ends with the cell. */
export async function withOwnFiles<Result>(given: object, work: () => Promise<Result>): Promise<Result> {
  if (!INPUTS || !OUTPUTS) return work();
  process.chdir(OUTPUTS);
  const inputs = existsSync(INPUTS) ? readdirSync(INPUTS) : [];
  for (const name of inputs) symlinkSync(`${INPUTS}/${name}`, name);
  process.on("exit", () => {
    for (const name of inputs) if (lstatSync(name, { throwIfNoEntry: false })?.isSymbolicLink()) unlinkSync(name);
  });
  const result = await work();
  const named = JSON.stringify([given, result]).match(new RegExp(`(?<![\\w.])(${SCRATCH}|\\.\\.)/[^"\\\\]+`, "g")) ?? [];
  const lost = named.map((path) => resolve(path)).find(
    (path) => path.startsWith(`${SCRATCH}/`) && !`${path}/`.startsWith(`${OUTPUTS}/`) && existsSync(path),
  );
  if (lost) stop(`The source saved ${lost}, which ends with the cell. Give it a relative path, and use --out`);
  return result;
}
