// Stands in for Playwright in a cell. Each call becomes browser commands, which the server judges.

import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { outputPath } from "../_lib/browse-client";
import { assertionsOn } from "./assertions";
import { places, shown } from "./facade";
import { giveUp, inTurn, session, TimeoutError, unsupported } from "./link";
import { Context, type ContextOptions } from "./pages";
import { cited, divertPrinting, endInFailure, placeInSource, refuseLocalCalls } from "./source-process";

let context: Context | undefined;
let isBrowserClosed = false;
let testOptions: ContextOptions = {};
const tests = new Map<string, (fixtures: object) => unknown>();

const browser = {
  kind: "Browser",
  newContext: async (options: ContextOptions = {}) =>
    context ? unsupported("a second browser context") : (context = new Context(options)),
  newPage: async (options?: ContextOptions) => (await browser.newContext(options)).newPage(),
  async close() {
    await context?.close();
    isBrowserClosed = true;
  },
};

const playwright = {
  chromium: shown({ kind: "BrowserType", launch: async () => browser }),
  selectors: shown({ kind: "Selectors", setTestIdAttribute: (name: string) => void (session.testIdAttribute = name) }),
  errors: { TimeoutError },
  expect: shown({ kind: "Expect", run: (subject: unknown) => assertionsOn(subject) }),
  test: shown({
    kind: "Test",
    run: (title: string, ...rest: any[]) => void tests.set(title, rest.at(-1)),
    use: (options: ContextOptions) => void (testOptions = { ...testOptions, ...options }),
    step: async (_: string, body: () => unknown) => body(),
    setTimeout() {}, // The run has a timeout of its own.
  }),
};

function addModules(): void {
  const whole = new Proxy(playwright, {
    get: (members: any, name) =>
      name in members || typeof name === "symbol" || ["then", "__esModule"].includes(name) ? members[name] : unsupported(name),
  });
  const modules = { playwright: whole, "playwright-core": whole, "playwright/test": playwright.test };
  Bun.plugin({
    name: "playwright",
    setup(build) {
      for (const [name, main] of Object.entries({ ...modules, "@playwright/test": playwright.test }))
        build.module(name, () => ({ loader: "object", exports: { ...playwright, default: main } }));
    },
  });
}

/** Only $SKILLCELL_OUT outlives the cell, and /tmp is the one other place where a script can save. */
function keepSavedFiles(): void {
  for (const name of readdirSync("/tmp")) {
    if (name.startsWith(".") || `/tmp/${name}` === process.env.SKILLCELL_OUT) continue;
    cpSync(`/tmp/${name}`, outputPath(`tmp/${name}`), { recursive: true });
  }
}

/** What the source prints becomes part of the output, since stdout must be one document. */
function reportAtExit(): void {
  let printed = "";
  divertPrinting((text) => void (printed += text));
  // An open browser would keep Playwright's process waiting. Ours would end, as if the script were done.
  process.on("beforeExit", () => {
    if (isBrowserClosed || session.output.url === null) return;
    giveUp("The script got no further: it waits for something that never comes, or lacks browser.close()");
  });
  process.on("exit", (code) => {
    if (code || process.exitCode) return writeFileSync(2, printed);
    if (session.output.url === null) {
      process.exitCode = 1;
      return console.error("The script ended, and had not used a page");
    }
    keepSavedFiles();
    const { url, assertions, downloads, caught } = session.output;
    const lines = printed ? printed.replace(/\n$/, "").split("\n") : [];
    writeFileSync(1, `${JSON.stringify({ url, assertions, printed: lines, downloads, caught }, null, 2)}\n`);
  });
}

function fail(error: any): never {
  const place = places.get(error) ?? placeInSource(error?.stack ?? "");
  return endInFailure(cited(place, places.has(error) ? error.message : String(error)));
}

async function runTest(title: string): Promise<void> {
  const body = tests.get(title) ?? giveUp(`The source has no test ${JSON.stringify(title)}`);
  const own = await browser.newContext(testOptions);
  const fixtures: Record<string, unknown> = { browser, context: own, page: await own.newPage() };
  await body(new Proxy({}, { get: (_, name: string) => shown(fixtures[name] ?? unsupported(`the fixture ${name}`)) }));
  await inTurn(() => Bun.sleep(1)); // A call that the test did not await may yet fail.
  process.exit();
}

export async function runSource(source: string, test: string | null): Promise<void> {
  refuseLocalCalls(unsupported);
  addModules();
  reportAtExit();
  for (const event of ["uncaughtException", "unhandledRejection"]) process.removeAllListeners(event).on(event, fail);
  process.chdir(outputPath("."));
  await import(`${import.meta.dir}/../${source}`).catch(fail);
  if (test !== null) await runTest(test).catch(fail);
}
