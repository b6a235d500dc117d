// Running a source's JavaScript in the page.

import { type Facts, send, stop } from "./run";

// `with` lets the source's own requests be seen, and leaves the page's alone.
const RUNNER = `(async (source) => {
  const requests = [];
  const note = (input) => {
    try { requests.push(new URL(input?.url ?? input, document.baseURI).origin); } catch {}
  };
  const scope = {
    __proto__: null,
    get fetch() {
      const real = window.fetch;
      return (input, init) => (note(input), real.call(window, input, init));
    },
    set fetch(value) { window.fetch = value; },
    get XMLHttpRequest() {
      const watched = (request) => Object.assign(request, {
        open(...given) { return note(given[1]), Object.getPrototypeOf(this).open.apply(this, given); },
      });
      return new Proxy(window.XMLHttpRequest, { construct: (...made) => watched(Reflect.construct(...made)) });
    },
    set XMLHttpRequest(value) { window.XMLHttpRequest = value; },
  };
  let outcome;
  try {
    outcome = { value: await Function("with (arguments[0]) return eval(arguments[1])").call(window, scope, source) };
  } catch (error) {
    outcome = { thrown: String(error) };
  }
  const scripts = [...document.scripts].map((script) => /^https?:..[^/?#]+/.exec(script.src)?.[0]).filter(Boolean);
  // Some sites give arrays a toJSON of their own.
  const own = Object.getOwnPropertyDescriptor(Array.prototype, "toJSON");
  delete Array.prototype.toJSON;
  try {
    return JSON.stringify({ ...outcome, requests: [...new Set(requests)], scripts: [...new Set(scripts)] });
  } finally {
    if (own) Object.defineProperty(Array.prototype, "toJSON", own);
  }
})`;

/** Well within the time that the server gives one script. */
export const LONGEST_WAIT_MS = 10_000;

const isEmpty = (value: unknown): boolean => !value || (typeof value === "object" && Object.values(value).every(isEmpty));

export class InPage {
  private arrival?: Promise<void>;
  private hasRunScript = false;
  private wasOpenedAfterScript = false;
  private blockedScripts: string[] = [];

  constructor(private facts: Facts) {}

  /** The value of the last statement, as in a browser's console. */
  async evaluate(source: string): Promise<any> {
    await this.openAnyPage();
    this.hasRunScript = true;
    const { value, thrown, requests, scripts } = JSON.parse(await send("js", `${RUNNER}(${JSON.stringify(source)})`));
    if (this.wasOpenedAfterScript) this.blockedScripts = scripts.filter((origin: string) => !this.reaches(origin));
    const blocked = requests.find((origin: string) => origin.startsWith("http") && !this.reaches(origin));
    if (blocked) {
      stop(`The source asked ${blocked}, which is not among its sites (import it again with --host to allow that)`);
    }
    if (thrown !== undefined) throw new Error(thrown);
    return value;
  }

  call = (code: string, ...values: unknown[]) => this.evaluate(`(${code})(...${JSON.stringify(values)})`);

  async open(url: string, settleMs = 1000, onArrival = async (): Promise<unknown> => {}): Promise<void> {
    this.arrival ??= Promise.resolve();
    this.wasOpenedAfterScript = this.hasRunScript;
    await send("goto", url);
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

  /** A page that is drawn by scripts from a blocked host is empty, which looks like "nothing found". */
  checkResult(result: unknown): void {
    if (!this.blockedScripts.length || !isEmpty(result)) return;
    const origins = this.blockedScripts.join(", ");
    stop(`The source found nothing on a page whose scripts from ${origins} were blocked (import it again with --host to allow them)`);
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
    await this.call(untilQuiet, Math.min(mostMs, LONGEST_WAIT_MS), quietMs).catch(() => Bun.sleep(mostMs)); // The page navigated meanwhile.
  }

  /** Only so that a blocked request fails the run. The server does the blocking. */
  private reaches(origin: string): boolean {
    const { hostname } = new URL(origin);
    const names = this.facts.reachable.map((host) => host.replace(/:\d+$/, ""));
    return names.some((name) => hostname === name || `www.${hostname}` === name || hostname.endsWith(`.${name}`));
  }
}
