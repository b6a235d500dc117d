// The `page` that an OpenCLI command is given.

import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { outputPath } from "../_lib/browse-client";
import { checkSent, readCookies } from "./cookies";
import { InPage, LONGEST_WAIT_MS } from "./in-page";
import { pathOf } from "./opencli-modules";
import { type Facts, forSource, send, unsupported } from "./run";
import { placeInSource } from "./source-process";

const IS_FUNCTION = /^(async\s*)?(function[\s(]|(\([^)]*\)|[\w$]+)\s*=>)/;
const UNTIL = `async (test, wanted, mostMs) => {
  for (const end = Date.now() + mostMs; ; await new Promise((go) => setTimeout(go, 100))) {
    if (test === "selector" ? document.querySelector(wanted)
      : test === "text" ? document.body?.innerText.includes(wanted) : window.__opencli_xhr?.length) return true;
    if (Date.now() > end) return false;
  }
}`;
// Some commands read this list themselves, so it has the name that they expect.
const INTERCEPT = `(pattern) => {
  window.__opencli_xhr ??= [];
  const isFirst = window.__skillcell_pattern === undefined;
  window.__skillcell_pattern = pattern;
  if (!isFirst) return;
  const keep = async (url, read) => {
    if (String(url).includes(window.__skillcell_pattern)) try { window.__opencli_xhr.push(await read()); } catch {}
  };
  const real = window.fetch;
  window.fetch = async (input, init) => {
    const response = await real.call(window, input, init);
    await keep(input?.url ?? input, () => response.clone().json());
    return response;
  };
  const open = XMLHttpRequest.prototype.open;
  XMLHttpRequest.prototype.open = function (method, url) {
    const read = () => (this.responseType === "json" ? this.response : JSON.parse(this.responseText));
    this.addEventListener("load", () => keep(url, read));
    return open.apply(this, arguments);
  };
}`;
const SCROLL_TO_END = `async (mostMs) => {
  const height = document.body?.scrollHeight ?? 0;
  scrollTo(0, height);
  for (const end = Date.now() + mostMs; Date.now() < end && document.body?.scrollHeight === height; ) {
    await new Promise((go) => setTimeout(go, 100));
  }
}`;
const FETCH_JSON = `async (url, { method = "GET", headers, body }) => {
  const sent = new Headers(headers);
  if (!sent.has("accept")) sent.set("accept", "application/json");
  if (body !== undefined && !sent.has("content-type")) sent.set("content-type", "application/json");
  const response = await fetch(url, { method, headers: sent, body: JSON.stringify(body), credentials: "include" });
  if (!response.ok) throw new Error("HTTP " + response.status + " from " + url);
  const text = await response.text();
  return text.trim() ? JSON.parse(text) : null;
}`;
const MARK_AT = `(x, y, mark) => {
  const element = document.elementFromPoint(x, y);
  if (!element) throw new Error("Nothing is at " + x + ", " + y);
  element.setAttribute("data-skillcell-point", mark);
}`;
const INSERT = `(text) => {
  if (!document.execCommand("insertText", false, text)) throw new Error("No field has the focus");
}`;
const MODIFIERS: Record<string, string> = { ctrl: "Control", cmd: "Meta", meta: "Meta", alt: "Alt", shift: "Shift" };

type Choice = { nth?: number; firstOnMulti?: boolean };

export function pageCalls(facts: Facts, inPage: InPage) {
  const sleep = (seconds: number) => Bun.sleep(seconds * 1000);
  const call = (code: string, ...values: unknown[]) => {
    checkSent(JSON.stringify(values));
    return inPage.call(code, ...values);
  };
  const until = async (test: string, wanted: string, seconds: number, failure: string) => {
    const end = Date.now() + seconds * 1000;
    while (!(await call(UNTIL, test, wanted, Math.min(end - Date.now(), LONGEST_WAIT_MS)))) {
      if (Date.now() >= end) throw new Error(failure);
    }
  };
  const onPage: typeof send = (...command) => (inPage.dependOnPage(), send(...command));
  const press = async (keys: string[]) =>
    void (await onPage("press", keys.map((key) => MODIFIERS[key.toLowerCase()] ?? key).join("+")));
  let intercepted: string | undefined;
  const insertText = (text: string) => call(INSERT, text);
  const onElement = async (command: string, selector: string, choice: Choice = {}, ...words: string[]) => {
    if (/^@?\d+$/.test(selector)) unsupported(`page.${command} with a snapshot's number`);
    const nth = choice.nth ?? (choice.firstOnMulti ? 0 : undefined);
    const matches_n = await call("(selector) => document.querySelectorAll(selector).length", selector);
    if (!matches_n) throw new Error(`Nothing matches ${selector}`);
    await send(command, `css=${selector}${nth === undefined ? "" : ` >> nth=${nth}`}`, ...words.map(checkSent));
    return { matches_n, match_level: "exact" };
  };
  const tabs = async () =>
    [...(await send("tabs")).matchAll(/^(→)? *\[(\d+)\] (.*) — (\S*)$/gm)].map(([, arrow, page, title, url], index) => ({
      index, page, title, url, active: Boolean(arrow),
    }));

  return {
    sleep,
    tabs,
    insertText,
    nativeType: insertText,
    // As in OpenCLI, a tab that is already there is not loaded again.
    async goto(url: string, options: { waitUntil?: string; settleMs?: number } = {}) {
      const settleMs = options.waitUntil === "none" ? 0 : options.settleMs;
      if (URL.parse(checkSent(String(url)))?.href === (await send("url"))) return settleMs && inPage.settle(settleMs);
      const intercept = async () => intercepted === undefined || call(INTERCEPT, intercepted);
      await inPage.open(String(url), settleMs, intercept);
    },
    async evaluate(code: string | Function, ...values: unknown[]) {
      const source = checkSent(String(code).trim());
      const isCalled = /^\([^]*\)\s*\(.*\);?$/.test(source);
      return typeof code === "function" || (!isCalled && IS_FUNCTION.test(source))
        ? call(`${source}\n`, ...values)
        : inPage.evaluate(source);
    },
    evaluateWithArgs(code: string, values: Record<string, unknown>) {
      const constants = Object.entries(values).map(([name, value]) => `const ${name} = ${JSON.stringify(value)};`);
      return inPage.evaluate(checkSent([...constants, code].join("\n")));
    },
    async wait(what: number | { time?: number; selector?: string; text?: string; timeout?: number }) {
      if (typeof what === "number") return what < 1 ? sleep(what) : inPage.settle(what * 1000);
      if (typeof what.time === "number") return sleep(what.time);
      if (what.selector) return until("selector", what.selector, what.timeout ?? 10, `Selector not found: ${what.selector}`);
      if (what.text) return until("text", what.text, what.timeout ?? 30, `Text not found: ${what.text}`);
    },
    getCurrentUrl: () => send("url"),
    getCookies: (filter = {}) => readCookies(inPage, facts.cookies ?? [], facts.home, filter),
    fetchJson: (url: string, options = {}) => call(FETCH_JSON, url, options),
    click: (selector: string, choice?: Choice) => onElement("click", selector, choice),
    dblClick: (selector: string, choice?: Choice) => onElement("dblclick", selector, choice),
    hover: (selector: string, choice?: Choice) => onElement("hover", selector, choice),
    typeText: (selector: string, text: string, choice?: Choice) => onElement("fill", selector, choice, text),
    // `fill` fails unless the field then holds the text.
    fillText: async (selector: string, text: string, choice?: Choice) => ({
      ...(await onElement("fill", selector, choice, text)),
      ...{ filled: true, verified: true, expected: text, actual: text, length: text.length },
    }),
    async nativeClick(x: number, y: number) {
      const mark = crypto.randomUUID();
      await call(MARK_AT, x, y, mark);
      await send("click", `[data-skillcell-point="${mark}"]`);
    },
    pressKey: (chord: string) => press(chord.split(/\+(?=.)/)),
    nativeKeyPress: (key: string, modifiers: string[] = []) => press([...modifiers, key]),
    scroll(direction = "down", amount = 500) {
      const [x, y] = { up: [0, -1], left: [-1, 0], right: [1, 0] }[direction] ?? [0, 1];
      return call("(x, y) => scrollBy(x, y)", x * amount, y * amount);
    },
    async autoScroll({ times = 3, delayMs = 2000 } = {}) {
      for (let turn = 0; turn < times; turn++) await call(SCROLL_TO_END, delayMs);
    },
    async installInterceptor(pattern: string) {
      intercepted = pattern;
      if ((await send("url")) !== "about:blank") await call(INTERCEPT, pattern);
    },
    getInterceptedRequests: () => inPage.evaluate("window.__opencli_xhr?.splice(0) ?? []"),
    waitForCapture: (seconds = 10) => until("capture", "", seconds, `No network capture within ${seconds}s`),
    setFileInput: async (paths: string[], selector = "input[type=file]") =>
      void (await onPage("upload", `css=${selector} >> nth=0`, ...paths.map((path) => resolve(path)))),
    async screenshot({ path, fullPage }: { path?: string; fullPage?: boolean } = {}) {
      const image = (await onPage("screenshot", "--base64", fullPage ? undefined : "--viewport")).split(",")[1];
      if (path) {
        await Bun.write(outputPath(basename(path)), Buffer.from(image, "base64"));
        console.error(`${path} comes back as ${basename(path)}, under --out`);
      }
      return image;
    },
    async selectTab(target: number | string) {
      await inPage.leave();
      await send("tab", typeof target === "number" ? (await tabs())[target].page : target);
    },
    closeWindow: async () => void (await send("goto", "about:blank")),
  };
}

/** Whether this line calls `name` and does not test for it first. */
function isUntestedCall(place: string | undefined, name: string): boolean {
  const [, file, number] = /^(.*):(\d+)$/.exec(place ?? "") ?? [];
  const line = file ? (readFileSync(pathOf(file), "utf8").split("\n")[Number(number) - 1] ?? "") : "";
  const uses = line.split(new RegExp(`\\b${name}\\b["'\`]?\\]?`)).slice(1);
  return uses.length > 0 && uses.every((rest) => /^\s*[(.]/.test(rest));
}

/** A call that we lack is absent where the source tests for it. Any other use of it ends the run. */
export function makePage(facts: Facts, inPage: InPage) {
  const calls = Object.entries<Function>(pageCalls(facts, inPage)).map(([name, call]) => [
    name,
    (...given: unknown[]) => forSource(() => call(...given)),
  ]);
  return new Proxy(Object.fromEntries(calls), {
    get(page, name) {
      if (name in page || typeof name === "symbol" || ["then", "toJSON"].includes(name)) return page[name];
      if (!facts.optional?.includes(name) || isUntestedCall(placeInSource(), name)) unsupported(`page.${name}`);
    },
  }) as ReturnType<typeof pageCalls>;
}
