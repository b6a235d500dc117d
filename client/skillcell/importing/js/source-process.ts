// What every source in Bun gets, whatever its kind: a console, its own lines in errors, and failures that are final.

import { Console } from "node:console";
import { writeSync } from "node:fs";
import { Writable } from "node:stream";

const exit = process.exit.bind(process);
const SOURCE_FOLDER = `${import.meta.dir.replace(/\/[^/]*$/, "")}/source/`;

/** Bun leaves only 10 frames, and ours may stand before the source's. */
Error.stackTraceLimit = 200;

/** The source's innermost line in a stack, such as `source/top.js:12`. */
export function placeInSource(stack: unknown = new Error().stack): string | undefined {
  for (const frame of String(stack).split("\n")) {
    const at = frame.indexOf(SOURCE_FOLDER);
    const place = at >= 0 && /^\s*at /.test(frame) && /^.*?:\d+/.exec(frame.slice(at + SOURCE_FOLDER.length));
    if (place) return `source/${place[0]}`;
  }
}

/** The server reads this form, and shows that line. */
export const cited = (place: string | undefined, message: string) =>
  place ? `${place.replace(/:(\d+)$/, ", line $1")}: ${message}` : message;

/** No `catch`, `finally` or exit handler of the source can make a success of it. */
export function endInFailure(message: string): never {
  writeSync(2, `${message}\n`);
  process.exit = () => exit(1);
  process.on("exit", () => void (process.exitCode = 1));
  return exit(1);
}

/** Stdout is for the result alone. Bun's own console goes past `process.stdout`, so every method is replaced. */
export function divertPrinting(print: (text: string) => void): void {
  const to = (write: (text: string) => void) => new Writable({ write: (chunk, _, done) => (write(String(chunk)), done()) });
  const stdout = to(print);
  const diverted = new Console({ stdout, stderr: to((text) => writeSync(2, text)), colorMode: false });
  for (const name of Object.keys(console)) {
    if (name !== "Console" && typeof (diverted as any)[name] === "function") (console as any)[name] = (diverted as any)[name].bind(diverted);
  }
  console.write = (...texts: any[]) => (stdout.write(texts.join("")), texts.join("").length);
  process.stdout.write = stdout.write.bind(stdout) as typeof process.stdout.write;
}

const NEEDS_A_MACHINE: Record<string, string[]> = {
  child_process: ["exec", "execFile", "execFileSync", "execSync", "fork", "spawn", "spawnSync"],
  dgram: ["createSocket"],
  http: ["createServer", "get", "request"],
  http2: ["connect", "createServer"],
  https: ["createServer", "get", "request"],
  net: ["connect", "createConnection", "createServer"],
  os: ["homedir", "userInfo"],
  tls: ["connect", "createServer"],
};

/**
 * In a cell these calls of Node's fail with ordinary errors, which a source might catch. The cell is what stops them.
 * The first import of a module fixes its named exports, so this must come before the source is loaded.
 */
export function refuseLocalCalls(unsupported: (call: string) => never): void {
  const refuse = (owner: any, name: string, shown: string) => (owner[name] = function () { unsupported(shown); });
  for (const [module, names] of Object.entries(NEEDS_A_MACHINE)) {
    for (const name of names) refuse(process.getBuiltinModule(module), name, `${module}.${name}`);
  }
  for (const name of ["fetch", "WebSocket"]) refuse(globalThis, name, name);
}
