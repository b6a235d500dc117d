// What a command gets when it imports from "@jackwener/opencli/…".

import { readFileSync } from "node:fs";
import { htmlToMarkdown } from "./markdown";
import { unsupported } from "./run";

export const PACKAGE = "@jackwener/opencli/";
export type Command = Record<string, any>;

/** Each with the file that was being loaded, since one command's file may import another's. */
export const registered: { file: string; command: Command }[] = [];

function cli(options: Command): Command {
  const strategy = options.strategy ?? (options.browser === false ? "public" : "cookie");
  const browser = options.browser ?? !["public", "local"].includes(strategy);
  const home = strategy === "cookie" && options.domain ? `https://${options.domain}` : undefined;
  const command = { ...options, strategy, browser, args: options.args ?? [], navigateBefore: options.navigateBefore ?? home };
  const frames = [...new Error().stack!.matchAll(/\/(source\/.*?):\d+(:\d+)?\)?$/gm)];
  registered.push({ file: frames.at(-1)?.[1] ?? "", command });
  return command;
}

export const fullName = (command: Command) => `${command.site}/${command.name}`;

const EXIT_CODES = {
  ...{ SUCCESS: 0, GENERIC_ERROR: 1, USAGE_ERROR: 2, EMPTY_RESULT: 66, SERVICE_UNAVAIL: 69 },
  ...{ TEMPFAIL: 75, NOPERM: 77, CONFIG_ERROR: 78, INTERRUPTED: 130 },
};

class CliError extends Error {
  constructor(readonly code: string, message: string, readonly hint?: string, readonly exitCode = 1) {
    super(message);
    this.name = new.target.name;
  }
}

/** `parts` gives the message, the hint and further properties. */
function errorClass(name: string, code: string, exitCode: number, parts = (...given: any[]): any[] => given.slice(0, 2)) {
  const made = class extends CliError {
    constructor(...given: any[]) {
      const [message, hint, properties] = parts(...given);
      super(code, message, hint, exitCode);
      Object.assign(this, properties);
    }
  };
  return { [name]: Object.defineProperty(made, "name", { value: name }) };
}

const errors: Record<string, any> = {
  CliError,
  EXIT_CODES,
  ...errorClass("ArgumentError", "ARGUMENT", 2),
  ...errorClass("CommandExecutionError", "COMMAND_EXEC", 1),
  ...errorClass("ConfigError", "CONFIG", 78),
  ...errorClass("BrowserConnectError", "BROWSER_CONNECT", 69),
  ...errorClass("EmptyResultError", "EMPTY_RESULT", 66, (what, hint) => [`${what} returned no data`, hint]),
  ...errorClass("TimeoutError", "TIMEOUT", 75, (what, seconds, hint) => [`${what} timed out after ${seconds}s`, hint]),
  ...errorClass("AuthRequiredError", "AUTH_REQUIRED", 77, (domain, message) => [
    message ?? `Not logged in to ${domain}`, `to sign in: skillcell login https://${domain}`, { domain },
  ]),
  ...errorClass("LoginWallError", "LOGIN_WALL", 77, (message, status, url, bodyPreview, hint) => [
    message, hint, { status, url, bodyPreview },
  ]),
  selectorError: (selector: string, hint?: string) => new CliError("SELECTOR", `Could not find element: ${selector}`, hint),
  getErrorMessage: (error: unknown) => (error instanceof Error ? error.message : String(error)),
};

const say = (...words: unknown[]) => console.error(...words);
const quiet = () => {};

export const MODULES: Record<string, Record<string, unknown>> = {
  errors,
  registry: {
    cli,
    fullName,
    registerCommand: cli,
    Strategy: { PUBLIC: "public", LOCAL: "local", COOKIE: "cookie", INTERCEPT: "intercept", UI: "ui" },
  },
  logger: { log: { info: say, status: say, success: say, warn: say, error: say, verbose: quiet, debug: quiet, step: quiet, stepResult: quiet } },
  utils: {
    isRecord: (value: unknown) => value instanceof Object && typeof value === "object" && !Array.isArray(value),
    htmlToMarkdown: (html: string, rules?: unknown) =>
      rules ? unsupported("htmlToMarkdown with rules of its own") : htmlToMarkdown(html),
    sleep: (ms: number) => Bun.sleep(ms),
    throwIfLoginWall(value: any) {
      if (value?.__loginWall !== true) return value;
      const message = `The site sent a page in place of JSON (status ${value.status}), as it does when you are signed out`;
      throw new errors.LoginWallError(message, value.status, value.url, value.bodyPreview);
    },
    BROWSER_JSON_SNIFF_FN: `async function fetchJsonOrLoginWall(...request) {
      const response = await fetch(...request);
      const { status, url } = response, contentType = response.headers.get("content-type") ?? "";
      const body = (await response.text()).trim();
      if (/html/i.test(contentType) || body[0] === "<") {
        return { __loginWall: true, status, url, contentType, bodyPreview: body.slice(0, 100) };
      }
      return response.ok ? JSON.parse(body) : { error: status };
    }`,
  },
  download: { formatCookieHeader: (cookies: any[]) => cookies.map(({ name, value }) => `${name}=${value}`).join("; ") },
};

/** Each name that the code imports in braces, with its module and what the code calls it. */
export function namedImports(code: string) {
  return [...code.matchAll(/\b(?:import|export)\s*(?:[\w$]+\s*,\s*)?\{([^}]*)\}\s*from\s*["']([^"']+)["']/g)].flatMap(
    ([, names, from]) =>
      names.split(",").map((entry) => entry.trim().split(/\s+as\s+/)).filter(([name]) => name)
        .map(([name, local = name]) => ({ from, name, local })),
  );
}

/** A helper may import what we lack and never call it. So that it loads, each such name is a function that stops the run. */
export function provideModules(files: string[]): void {
  const modules = Object.fromEntries(Object.entries(MODULES).map(([name, exports]) => [PACKAGE + name, { ...exports }]));
  for (const { from, name } of files.flatMap((file) => namedImports(readFileSync(pathOf(file), "utf8")))) {
    if (from.startsWith(PACKAGE)) (modules[from] ??= {})[name] ??= function () { unsupported(name); };
  }
  Bun.plugin({
    name: "opencli",
    setup(build) {
      for (const [name, exports] of Object.entries(modules)) build.module(name, () => ({ exports, loader: "object" }));
    },
  });
}

export const pathOf = (file: string) => `${import.meta.dir.replace(/\/[^/]*$/, "")}/${file}`;
