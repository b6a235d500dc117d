// Running a source's JavaScript in the page.

import { type Blocked, notAllowed, PageUse } from "./blocked";
import { type Facts, forSource, send, stop, unsupported } from "./run";

// `with` lets the source's own requests be seen, and leaves the page's alone.
// What it reaches through `window` or `document` is told from the page's by the caller's file name.
const RUNNER = `(async (source) => {
  // What the source starts after one script has returned is reported with the next.
  const seen = (window[Symbol.for("skillcell")] ??= { requests: [], unsupported: [] });
  const elements = [];
  let isRunning = true, dependsOnPage = /\\bimport\\s*\\(/.test(source);
  const note = (input) => {
    try {
      seen.requests.push(new URL(input?.url ?? input, document.baseURI).href);
    } catch {}
  };
  const lineIn = (stack) => Number(/skillcell-source:(\\d+)/.exec(stack)?.[1]) || undefined;
  const onUse = {
    __proto__: null,
    fetch: (_, input) => note(input),
    EventSource: (_, url) => note(url),
    WebSocket: () => seen.unsupported.push({ call: "WebSocket", line: lineIn(new Error().stack) }),
    XMLHttpRequest: (request) => Object.assign(request, {
      open(...given) {
        note(given[1]);
        return Object.getPrototypeOf(this).open.apply(this, given);
      },
    }),
  };
  const watched = (real, tell, isAlwaysOwn) => {
    const trap = (way) => (...call) => {
      const result = Reflect[way](real, ...(way === "apply" ? [isAlwaysOwn ? window : call[1], call[2]] : call.slice(1)));
      const isOwn = isAlwaysOwn || (isRunning && /^.*\\n.*\\n.*skillcell-source/.test(new Error().stack));
      if (isOwn) tell(result, call[way === "apply" ? 2 : 1][0]);
      return result;
    };
    return new Proxy(real, { apply: trap("apply"), construct: trap("construct") });
  };
  const watch = (owner, name, tell) => {
    const real = owner[name], proxy = (owner[name] = watched(real, tell, false));
    return () => owner[name] === proxy && (owner[name] = real);
  };
  const undoings = [
    ...Object.entries(onUse).map(([name, tell]) => watch(window, name, tell)),
    // The guard drops a beacon without asking anyone, and the source is told that it went.
    watch(Navigator.prototype, "sendBeacon", () => seen.unsupported.push({ call: "sendBeacon", line: lineIn(new Error().stack) })),
    watch(Document.prototype, "createElement", (made) => /^(script|iframe)$/.test(made.localName) && elements.push(made)),
  ];
  // The language's and the browser's classes are not enumerable. The page's own variables and its document are.
  const isOfPage = (name) =>
    name === "document" ? /\\bdocument\\b(?!\\.cookie\\b)/.test(source)
    : /^(globalThis|Worker|SharedWorker)$/.test(name) ||
      (Object.getOwnPropertyDescriptor(window, name)?.enumerable !== false &&
        !/^(arguments|atob|btoa|crypto|fetch|location|navigator|performance|(set|clear)(Timeout|Interval))$/.test(name));
  const scope = new Proxy({}, {
    has: (_, name) => ((dependsOnPage ||= isOfPage(name)), name in onUse),
    get: (_, name) => (name in onUse ? watched(window[name], onUse[name], true) : undefined),
    set: (_, name, value) => Reflect.set(window, name, value),
  });
  let outcome;
  try {
    const named = source + "\\n//# sourceURL=skillcell-source";
    outcome = { value: await Function("with (arguments[0]) return eval(arguments[1])").call(window, scope, named) };
  } catch (error) {
    outcome = { thrown: String(error), line: lineIn(error?.stack) };
  }
  isRunning = false;
  for (const undo of undoings) undo();
  for (const { src } of elements) if (src) note(src);
  const [requests, [unsupported]] = [[...new Set(seen.requests.splice(0))], seen.unsupported];
  // Some sites give arrays a toJSON of their own.
  const own = Object.getOwnPropertyDescriptor(Array.prototype, "toJSON");
  delete Array.prototype.toJSON;
  try {
    return JSON.stringify({ ...outcome, requests, unsupported, dependsOnPage });
  } finally {
    if (own) Object.defineProperty(Array.prototype, "toJSON", own);
  }
})`;

/** Well within the time that the server gives one script. */
export const LONGEST_WAIT_MS = 10_000;

const isEmpty = (value: unknown): boolean => !value || (typeof value === "object" && Object.values(value).every(isEmpty));

/** Also `{ query: "tea", rows: [] }`. */
function hasNoRows(value: unknown): boolean {
  const lists = Object.values(value ?? {}).filter(Array.isArray);
  return isEmpty(value) || (!Array.isArray(value) && lists.length > 0 && lists.every(isEmpty));
}

export class InPage {
  private arrival?: Promise<void>;
  private hasRunScript = false;
  private use = new PageUse(false);
  /** The last page that was opened, if it is an error page and the source has asked the site nothing since. */
  private errorPage?: string;

  /** `file` is given if the code that runs in the page is that file, line for line. */
  constructor(private facts: Facts, private file?: string) {}

  /** The value of the last statement, as in a browser's console. */
  async evaluate(source: string): Promise<any> {
    await this.openAnyPage();
    this.hasRunScript = true;
    const ran = JSON.parse(await send("js", `${RUNNER}(${JSON.stringify(source)})`));
    const placeOf = (line?: number) => (this.file && line ? `${this.file}:${line}` : undefined);
    this.use.ran(source, ran.requests);
    this.use.dependsOnPage ||= ran.dependsOnPage;
    if (ran.requests.length) this.errorPage = undefined;
    const blocked = ran.requests.filter((url: string) => url.startsWith("http") && !this.reaches(url));
    if (blocked.length) stop(notAllowed("The source asked", blocked));
    if (ran.unsupported) unsupported(ran.unsupported.call, placeOf(ran.unsupported.line));
    if (ran.thrown !== undefined) await forSource(() => Promise.reject(new Error(ran.thrown)), placeOf(ran.line));
    return ran.value;
  }

  call = (code: string, ...values: unknown[]) => this.evaluate(`(${code})(...${JSON.stringify(values)})`);

  /** For a command other than a script, whose effect rests on the page's own code. */
  dependOnPage(): void {
    this.use.dependsOnPage = true;
  }

  /** Before the source goes to another page or tab. */
  async leave(): Promise<void> {
    if (!this.hasRunScript) return;
    await this.checkBlocked(false);
    await send("network", "--clear");
    this.use = new PageUse(true);
  }

  async open(url: string, settleMs = 1000, onArrival = async (): Promise<unknown> => {}): Promise<void> {
    this.arrival ??= Promise.resolve();
    await this.leave();
    const status = /\(([45]\d\d)\)$/.exec(await send("goto", url))?.[1];
    this.errorPage = status && `${url}, which answered HTTP ${status}`;
    await onArrival();
    if (!settleMs) return;
    await send("wait", "--load").catch(() => {}); // A page may be usable while an image hangs.
    await this.settle(settleMs);
  }

  /** In its own tool, a source finds the site's tab still open from an earlier command. */
  async openAnyPage(): Promise<void> {
    if (!this.arrival) this.arrival = this.open(this.facts.home);
    await this.arrival;
  }

  /** The result of all of a source's work. An error page or a blocked host looks like "nothing found", or like less. */
  async checked<Result>(work: () => Promise<Result>): Promise<Result> {
    let result: Result;
    try {
      result = await work();
    } catch (error: any) {
      await this.checkBlocked(true, `${error?.message ?? error}\n`);
      throw error;
    }
    await this.checkBlocked(hasNoRows(result) || Boolean((result as any).error));
    if (this.errorPage && hasNoRows(result) && !(result as any)?.error) stop(`The source found nothing on ${this.errorPage}`);
    return result;
  }

  private async checkBlocked(foundNothing: boolean, before = ""): Promise<void> {
    if (!this.hasRunScript) return;
    const { requests, complete }: { requests: Blocked[]; complete: boolean } = JSON.parse(await send("network", "--blocked"));
    const problem = this.use.problem(requests, foundNothing);
    if (problem || !complete) stop(before + (problem ?? "The page lost too many requests to tell whether the source needs any"));
  }

  /** Until the page is quiet. The first script cuts the page off from other hosts, so this is never the first. */
  async settle(mostMs: number): Promise<void> {
    const quietMs = Math.min(500, mostMs);
    if (!this.hasRunScript) {
      await Promise.allSettled([send("wait", "--networkidle", Math.ceil(mostMs)), Bun.sleep(quietMs)]);
      return;
    }
    const untilQuiet = `(mostMs, quietMs) => new Promise((resolve) => {
      const end = () => (changes.disconnect(), resolve());
      let quiet = setTimeout(end, quietMs);
      const changes = new MutationObserver(() => (clearTimeout(quiet), (quiet = setTimeout(end, quietMs))));
      changes.observe(document, { subtree: true, childList: true, attributes: true });
      setTimeout(end, mostMs);
    })`;
    await send("js", `(${untilQuiet})(${Math.min(mostMs, LONGEST_WAIT_MS)}, ${quietMs})`).catch(() => Bun.sleep(mostMs)); // The page navigated meanwhile.
  }

  /** Only so that a blocked request fails the run. The server does the blocking. */
  private reaches(url: string): boolean {
    const { hostname, port, protocol } = new URL(url);
    const ownPort = `:${port || (protocol === "https:" ? 443 : 80)}`;
    const names = this.facts.reachable.map((host) => (host.endsWith(ownPort) ? host.slice(0, -ownPort.length) : host));
    return names.some((name) => hostname === name || `www.${hostname}` === name || hostname.endsWith(`.${name}`));
  }
}
