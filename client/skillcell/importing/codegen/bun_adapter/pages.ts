// The run's one browser context, and its pages.

import { addHandler, deliverDialogs, type Handler, prepareDialogs } from "./dialogs";
import { nextDownload, nextTab } from "./events";
import { asJson, type Command, inTurn, milliseconds, PageIsClosed, send, session, textOnly, unsupported } from "./link";
import { Scope, savedPicture, type Timed } from "./locators";
import type { Wording } from "./selectors";

type Size = { width: number; height: number };
type Navigation = Timed & { waitUntil?: string };
export type ContextOptions = { viewport?: Size; baseURL?: string };

const GLOB_SIGNS: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "{": "(?:", "}": ")" };

function globPattern(glob: string): RegExp {
  let inChoice = false;
  const source = glob.replace(/\\.|(?<=\/)\*\*\/|\*\*|\W/gs, (part) => {
    if ("{}".includes(part)) inChoice = part === "{";
    return part === "," && inChoice ? "|" : (GLOB_SIGNS[part] ?? part.at(-1)!.replace(/\W/, "\\$&"));
  });
  return new RegExp(`^${source}$`);
}

const unlessClosed = (error: unknown) => {
  if (!(error instanceof PageIsClosed)) throw error;
};

export class Context {
  kind = "Context";
  pages = new Map<number, Page>();
  timeouts: { any?: number; navigation?: number } = {};
  private isClosed = false;

  constructor(readonly options: ContextOptions) {
    if (options.viewport) inTurn(() => send(["viewport", `${options.viewport!.width}x${options.viewport!.height}`]));
  }

  setDefaultTimeout = (timeout: number) => void (this.timeouts.any = timeout);
  setDefaultNavigationTimeout = (timeout: number) => void (this.timeouts.navigation = timeout);

  /** `page.url()` cannot wait, so it gives what was read after the latest call. */
  async readUrls(): Promise<void> {
    for (const page of this.pages.values())
      if (!page.isClosed) page.lastUrl = (await send(["url"], page.tab).catch(unlessClosed)) ?? page.lastUrl;
  }

  async pageAt(tab: number): Promise<Page> {
    if (!this.pages.has(tab)) this.pages.set(tab, new Page(this, tab));
    await this.readUrls();
    return this.pages.get(tab)!;
  }

  newPage = () =>
    inTurn(async () => {
      if (this.isClosed) throw new PageIsClosed("The context has been closed");
      return this.pageAt(this.pages.size ? JSON.parse(await send(["newtab"])).tabId : 1);
    });

  waitForEvent = async (_: string, how?: Timed) => this.pageAt(await nextTab(how?.timeout ?? this.timeouts.any ?? 30_000));

  /** The tabs stay until the run ends, when the server waits for the writes that it holds. */
  close = () =>
    inTurn(async () => {
      this.isClosed = true;
      for (const page of this.pages.values()) page.isClosed = true;
    });
}

export class Page extends Scope {
  override kind = "Page";
  isClosed = false;
  lastUrl = "about:blank";
  private timeouts: Context["timeouts"] = {};
  private isInFrame = false;

  constructor(
    private owner: Context,
    readonly tab: number,
  ) {
    super(undefined as never);
    this.page = this;
  }

  context = () => this.owner;
  setDefaultTimeout = (timeout: number) => void (this.timeouts.any = timeout);
  setDefaultNavigationTimeout = (timeout: number) => void (this.timeouts.navigation = timeout);

  timeout(how?: Timed, kind: "any" | "navigation" = "any"): number {
    const [own, shared] = [this.timeouts, this.owner.timeouts];
    return how?.timeout ?? own[kind] ?? own.any ?? shared[kind] ?? shared.any ?? 30_000;
  }

  /** `entering` leads from the main frame to that of the commands. Gives the last reply. */
  perform(commands: Command[], entering: Command[] = []): Promise<string> {
    return inTurn(async () => {
      if (this.isClosed) throw new PageIsClosed("The page has been closed");
      await prepareDialogs(this.tab);
      if (this.isInFrame) await send(["frame", "main"], this.tab);
      this.isInFrame = entering.length > 0;
      let reply = "";
      for (const command of [...entering, ...commands]) reply = await send(command, this.tab);
      await this.owner.readUrls();
      session.output.url = this.lastUrl;
      await deliverDialogs(this.tab);
      return reply;
    });
  }

  fullUrl = (url: string) => URL.parse(url, this.owner.options.baseURL)?.href ?? url;

  private loadWait = (state = "load", how?: Timed): Command[] =>
    state === "commit" ? [] : [["wait", `--${state}`, milliseconds(this.timeout(how, "navigation"))]];

  async goto(url: string, how?: Navigation) {
    // A placeholder for a secret must stay as it is, so a whole URL is not spelled anew.
    const reply = await this.perform([["goto", /^https?:/i.test(textOnly(url)) ? url : this.fullUrl(url)]]);
    await this.waitForLoadState(how?.waitUntil, how);
    const status = Number(/\((\d+)\)$/.exec(reply)?.[1]);
    return status ? { kind: "Response", status: () => status, ok: () => status >= 200 && status < 300 } : null;
  }

  private move = (name: string) => async (how?: Navigation) =>
    void (await this.perform([[name], ...this.loadWait(how?.waitUntil, how)]));
  reload = this.move("reload");
  goBack = this.move("back");
  goForward = this.move("forward");
  waitForLoadState = async (state?: string, how?: Timed) => void (await this.perform(this.loadWait(state, how)));

  async waitForURL(url: Wording, how?: Navigation) {
    if (typeof url === "function") unsupported("waitForURL with a function");
    if (typeof url === "string") url = globPattern(url.startsWith("*") ? url : this.fullUrl(url).replace(/%7[BD]/g, decodeURI));
    await Bun.sleep(1); // In `Promise.all`, the click that leads there must have its turn first.
    const limit = milliseconds(this.timeout(how, "navigation"));
    await this.perform([["expect", "url", "--value", asJson(url), "--timeout", limit], ...this.loadWait(how?.waitUntil, how)]);
  }

  async waitForTimeout(timeout: number) {
    await this.perform([]);
    await Bun.sleep(timeout);
    await this.perform([]);
  }

  async waitForEvent(event: string, how?: Timed) {
    if (typeof how === "function") unsupported("waitForEvent with a function");
    if (event === "download") return nextDownload(this.timeout(how), this.tab);
    return this.owner.pageAt(await nextTab(this.timeout(how), this.tab));
  }

  on = (_: string, handler: Handler) => (addHandler(this.tab, handler, false), this);
  once = (_: string, handler: Handler) => (addHandler(this.tab, handler, true), this);

  private keys = (name: string) => async (text: string) => {
    session.actedOn.push(this.tab);
    await this.perform([[name, textOnly(text)]]);
  };
  keyboard = { kind: "Keyboard", press: this.keys("press"), type: this.keys("type") };

  setViewportSize = async ({ width, height }: Size) => void (await this.perform([["viewport", `${width}x${height}`]]));
  screenshot = async ({ path, fullPage }: { path?: string; fullPage?: boolean } = {}) =>
    savedPicture(await this.perform([["screenshot", "--base64", fullPage ? undefined : "--viewport"]]), path);
  url = () => this.lastUrl;
  title = async () => JSON.parse(await this.perform([["read", "title"]]));
  content = () => this.perform([["html"]]);
  bringToFront = async () => void (await this.perform([["tab", this.tab]]));

  close = () =>
    inTurn(async () => {
      if (!this.isClosed) await send(["closetab", this.tab], this.tab).catch(unlessClosed);
      this.isClosed = true;
    });
}
