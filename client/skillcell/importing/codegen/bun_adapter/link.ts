// Sending commands to a page and a frame, and turning their failures into Playwright's.

import { BrowseError, browse, type Word } from "../_lib/browse-client";
import { cited, endInFailure, placeInSource } from "./source-process";

const LONGEST_WAIT = 300_000;
// Playwright fails in these ways too, so a script may catch them. Any other, such as a refusal, ends the run.
const CATCHABLE = ["COMMAND_FAILED", "SITE_UNREACHABLE", "NOT_FOUND"];

export type Command = [string, ...Word[]];
export class TimeoutError extends Error {
  override name = "TimeoutError";
}
export class PageIsClosed extends Error {}

export const session = {
  testIdAttribute: "data-testid",
  /** The source's file and line of the latest call. */
  place: undefined as string | undefined,
  actedOn: [] as number[],
  output: { url: null as string | null, assertions: 0, downloads: [] as string[], caught: [] as string[] },
};

browse.origin = () => session.place;

/** Ends the run past any `catch`, since the script would go on to a result that Playwright never gives. */
export const giveUp = (message: string): never => endInFailure(cited(placeInSource() ?? session.place, message));

export const unsupported = (what: string): never => giveUp(`skillcell does not support ${what}`);

/** To Playwright, 0 means no limit. */
export const milliseconds = (timeout: number) =>
  Math.max(1, Math.min(Math.round(timeout || LONGEST_WAIT), LONGEST_WAIT));

/** The SDK would leave out undefined, and spell anything else. */
export function textOnly(value: unknown): string {
  if (typeof value !== "string") throw new Error(`expected a string, got ${typeof value}`);
  return value;
}

export const asJson = (value: unknown) =>
  JSON.stringify(value, (_, one) =>
    one instanceof RegExp ? { regex: one.source, flags: one.flags.replace("g", "") } : one,
  );

export async function send([name, ...words]: Command, tab?: number): Promise<string> {
  try {
    return await browse.command(name, ...words, ...(tab ? [{ tab }] : []));
  } catch (error) {
    if (!(error instanceof BrowseError && CATCHABLE.includes(error.reason))) giveUp((error as Error).message);
    if (error.reason === "NOT_FOUND") throw new PageIsClosed("The page has been closed");
    const message = error.message.slice(name.length + 2, error.hint ? -error.hint.length - 3 : undefined);
    throw new (/^(Operation timed out|Expected )/.test(message) ? TimeoutError : Error)(message);
  }
}

let turn: Promise<unknown> = Promise.resolve();

/** One piece of work at a time, in the order of the calls: commands go to the frame that was last entered. */
export function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = turn.then(work);
  turn = result.catch(() => {});
  return result;
}
