// What the adapters for every kind share: arguments, the result, and failures that a source cannot catch.

import { writeSync } from "node:fs";
import { args, browse, BrowseError, emit, type Word } from "../_lib/browse-client";
import { cited, divertPrinting, endInFailure, placeInSource } from "./source-process";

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

/** The source's line whose call is under way. Our own steps for that call come later, with other stacks. */
let callPlace: string | undefined;
const failurePlaces = new WeakMap<object, string | undefined>();
browse.origin = () => callPlace;

/** For each call that a source makes on us. `place` is given for one that runs in the page. */
export async function forSource<Result>(work: () => Result, place = placeInSource() ?? callPlace): Promise<Awaited<Result>> {
  callPlace = place;
  try {
    return await work();
  } catch (error) {
    if (error instanceof Object && !failurePlaces.has(error)) failurePlaces.set(error, place);
    throw error;
  } finally {
    if (callPlace === place) callPlace = undefined;
  }
}

/** Ends the run. Sources catch errors and go on with less, which would give a partial result and exit 0. */
export const stop = (message: string, place = placeInSource() ?? callPlace): never => endInFailure(cited(place, message));

export const unsupported = (call: string, place?: string): never => stop(`${call} is not supported in an imported skill`, place);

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
    const host = error.reason === "SITE_NOT_ALLOWED" && /^add (\S+) to `host`/.exec(error.hint)?.[1];
    if (host) stop(`${error.problem} (to allow that, import it again with --host ${host})`);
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
  divertPrinting((text) => writeSync(2, text));
  try {
    const result = (await work()) ?? null;
    await requestsEnd();
    if (process.exitCode) stop(`The source ended with status ${process.exitCode}: ${JSON.stringify(result)}`);
    await emit(result);
  } catch (error: any) {
    const hint = error?.hint && !(error instanceof BrowseError) ? ` (${error.hint})` : "";
    stop(`${error?.message ?? error}${hint}`, failurePlaces.get(error) ?? placeInSource(error?.stack ?? ""));
  }
  return exit(0);
}
