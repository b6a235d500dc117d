// What the adapters for every kind share: arguments, the result, and failures that a source cannot catch.

import { writeSync } from "node:fs";
import { args, browse, BrowseError, emit, type Word } from "../_lib/browse-client";

/** What the import learned about the source. */
export type Facts = {
  file: string;
  files: string[];
  /** The page to open first, and the one to open if the source uses the page before it has opened any. */
  start: string | null;
  home: string;
  reachable: string[];
  /** The source's own. */
  args: string[];
  command?: string;
  cookies?: string[];
  optional?: string[];
};

const exit = process.exit.bind(process);
// A source may handle these, as it would in its own tool. Any other reason is skillcell's refusal.
const ORDINARY = ["COMMAND_FAILED", "SITE_UNREACHABLE"];

/** Ends the run. Sources catch errors and go on with less, which would give a partial result and exit 0. */
export function stop(message: string): never {
  writeSync(2, `${message}\n`);
  return exit(1);
}

export const unsupported = (call: string): never => stop(`${call} is not supported in an imported skill`);

let lastRequest: Promise<unknown> | undefined;

/** In its own tool, a request that the source did not await still goes, and may lead to another. */
async function requestsEnd(): Promise<void> {
  for (let awaited; await Bun.sleep(1), awaited !== lastRequest; ) await (awaited = lastRequest)?.catch(() => {});
}

export async function send(name: string, ...words: Word[]): Promise<string> {
  try {
    const reply = browse.command(name, ...words);
    if (name === "fetch") lastRequest = reply;
    return await reply;
  } catch (error) {
    if (!(error instanceof BrowseError)) throw error;
    // A script's time limit is ours too: its own tool would have waited for the answer.
    if (!ORDINARY.includes(error.reason) || error.message.startsWith("js: Operation timed out")) stop(error.message);
    throw error;
  }
}

const START = "start-url";

export const startPage = (facts: Facts, given: Record<string, string>) =>
  (!facts.args.includes(START) && given[START]) || facts.start;

export function givenArguments(facts: Facts): Record<string, string> {
  const unknown = Object.keys(args()).find((name) => name !== START && !facts.args.includes(name));
  if (unknown) stop(`There is no argument ${unknown}. The arguments are: ${facts.args.join(", ") || "none"}`);
  return args();
}

/** Runs a source, with stdout kept for its result. */
export async function finish(work: () => Promise<unknown>): Promise<never> {
  console.log = console.info = console.debug = console.error;
  process.stdout.write = process.stderr.write.bind(process.stderr);
  try {
    const result = (await work()) ?? null;
    await requestsEnd();
    if (process.exitCode) stop(`The source ended with status ${process.exitCode}: ${JSON.stringify(result)}`);
    await emit(result);
  } catch (error: any) {
    stop(`${error?.message ?? error}${error?.hint && !(error instanceof BrowseError) ? ` (${error.hint})` : ""}`);
  }
  return exit(0);
}
