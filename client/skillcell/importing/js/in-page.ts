// Running a source's JavaScript in the page.

import { type Facts, send, stop } from "./run";

// `with` lets the source's own requests be seen, and leaves the page's alone.
// What it reaches through `window` or `document` is told from the page's by the caller's file name.
const RUNNER = `(async (source) => {
  const requests = [], failed = [], elements = [];
  const note = (input) => {
    try {
      const url = new URL(input?.url ?? input, document.baseURI);
      requests.push(url.origin);
      return () => failed.push(url.href.split("#")[0]);
    } catch {}
  };
  const fetched = (reply, input) => {
    const onFailure = note(input);
    Promise.resolve(reply).catch(() => onFailure?.());
    return reply;
  };
  const watch = (owner, name, seen) => {
    const real = owner[name];
    const watched = (owner[name] = new Proxy(real, {
      apply(...call) {
        const result = Reflect.apply(...call);
        if (/^.*\\n.*\\n.*skillcell-source/.test(new Error().stack)) seen(result, call[2][0]);
        return result;
      },
    }));
    return () => owner[name] === watched && (owner[name] = real);
  };
  const undoings = [
    watch(window, "fetch", fetched),
    watch(Document.prototype, "createElement", (made) => /^(script|iframe)$/.test(made.localName) && elements.push(made)),
  ];
  const scope = {
    __proto__: null,
    get fetch() {
      const real = window.fetch;
      return (input, init) => fetched(real.call(window, input, init), input);
    },
    set fetch(value) { window.fetch = value; },
    get XMLHttpRequest() {
      const watched = (request) => Object.assign(request, {
        open(...given) {
          this.addEventListener("error", note(given[1]));
          return Object.getPrototypeOf(this).open.apply(this, given);
        },
      });
      return new Proxy(window.XMLHttpRequest, { construct: (...made) => watched(Reflect.construct(...made)) });
    },
    set XMLHttpRequest(value) { window.XMLHttpRequest = value; },
  };
  let outcome;
  try {
    const named = source + "\\n//# sourceURL=skillcell-source";
    outcome = { value: await Function("with (arguments[0]) return eval(arguments[1])").call(window, scope, named) };
  } catch (error) {
    outcome = { thrown: String(error) };
  }
  for (const undo of undoings) undo();
  for (const { src } of elements) if (src) note(src);
  const scripts = [...document.scripts].map((script) => /^https?:..[^/?#]+/.exec(script.src)?.[0]).filter(Boolean);
  // Some sites give arrays a toJSON of their own.
  const own = Object.getOwnPropertyDescriptor(Array.prototype, "toJSON");
  delete Array.prototype.toJSON;
  try {
    return JSON.stringify({ ...outcome, failed, requests: [...new Set(requests)], scripts: [...new Set(scripts)] });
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
  private wasOpenedAfterScript = false;
  private blockedScripts: string[] = [];
  /** The last page that was opened, if it is an error page and the source has asked the site nothing since. */
  private errorPage?: string;

  constructor(private facts: Facts) {}

  /** The value of the last statement, as in a browser's console. */
  async evaluate(source: string): Promise<any> {
    await this.openAnyPage();
    this.hasRunScript = true;
    const { value, thrown, requests, failed, scripts } = JSON.parse(await send("js", `${RUNNER}(${JSON.stringify(source)})`));
    if (this.wasOpenedAfterScript) this.blockedScripts = scripts.filter((origin: string) => !this.reaches(origin));
    if (requests.length) this.errorPage = undefined;
    const asked = [...requests, ...(failed.length ? await this.redirectsOf(failed) : [])];
    const blocked = asked.find((origin: string) => origin.startsWith("http") && !this.reaches(origin));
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

  /** An error page looks like "nothing found". So does a page that is drawn by scripts from a blocked host. */
  checkResult(result: unknown): void {
    if (this.errorPage && hasNoRows(result)) stop(`The source found nothing on ${this.errorPage}`);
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

  /** A page is not told where a request that failed was redirected. The tab's later requests show it. */
  private async redirectsOf(urls: string[]): Promise<string[]> {
    const log = [...(await send("network")).matchAll(/^\w+ (\S+) → (\S+)/gm)];
    const at = log.findLastIndex(([, url, status]) => urls.includes(url) && /^3\d\d$/.test(status));
    return at < 0 ? [] : log.slice(at + 1).map(([, url]) => URL.parse(url)?.origin ?? "");
  }

  /** Only so that a blocked request fails the run. The server does the blocking. */
  private reaches(origin: string): boolean {
    const { hostname, port, protocol } = new URL(origin);
    const ownPort = `:${port || (protocol === "https:" ? 443 : 80)}`;
    const names = this.facts.reachable.map((host) => (host.endsWith(ownPort) ? host.slice(0, -ownPort.length) : host));
    return names.some((name) => hostname === name || `www.${hostname}` === name || hostname.endsWith(`.${name}`));
  }
}
