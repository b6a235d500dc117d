// The skillcell SDK for TypeScript on Bun. Do not edit a skill's copy: `skillcell upgrade` replaces it.
//
//   import { args, browse, emit } from "./_lib/browse-client";
//
//   await browse.goto(args().url);
//   await emit({ title: await browse.text("h1") });
//
// Methods return a command's payload, without the envelope that marks page content as untrusted.
// A `target` is a selector, or a ref from `snapshot`. A path is a path in the cell.

export type Word = string | number | undefined;
export type FetchOptions = { method?: string; headers?: Record<string, string>; body?: string };
export type Fetched = {
  status: number;
  url: string;
  headers: Record<string, string>;
  body: string;
  encoding?: "base64";
};
export type BatchResult = { index: number; command: string; status: number; result: string };
/** A value is a string or null, or a list of strings for an `all:` field. */
export type Extracted = { items: Record<string, any>[]; count: number; pages?: number; complete?: boolean };
export type ReadOptions = { anyStatus?: boolean; quiet?: boolean };
export type ExtractOptions = ReadOptions & {
  next?: string;
  maxPages?: number;
  scroll?: boolean;
  visible?: boolean;
  allowPartial?: boolean;
};
type Answer = { status: number; text: string };

const BEGIN = "═══ BEGIN UNTRUSTED WEB CONTENT ═══\n";
const END = "\n═══ END UNTRUSTED WEB CONTENT ═══";

/** A command failed. `status` is the HTTP status, 0 with no answer; `reason` is a stable code. */
export class BrowseError extends Error {
  override name = "BrowseError";

  constructor(
    readonly command: string,
    readonly problem: string,
    readonly status = 0,
    readonly reason = "",
    readonly hint = "",
  ) {
    super(`${command}: ${problem}${hint ? ` (${hint})` : ""}`);
  }
}

/** The run's `--arg NAME=VALUE` pairs. Of a repeated name, the last counts. */
export function args(): Record<string, string> {
  const pairs = process.argv.filter((_, index) => process.argv[index - 1] === "--arg");
  return Object.fromEntries(pairs.map((pair) => pair.split("=")).map(([name, ...rest]) => [name, rest.join("=")]));
}

/** Print the skill's result. Call it once. */
export async function emit(document: unknown): Promise<void> {
  await Bun.write(Bun.stdout, `${JSON.stringify(document, null, 2)}\n`);
}

/** The placeholder that `fill` takes for a stored secret. The value never enters the cell. */
export function secret(name: string): string {
  return `{{secret:${name}}}`;
}

/** Where a file given with `--input` is. */
export function inputPath(name: string): string {
  return `${process.env.SKILLCELL_IN ?? "."}/${name}`;
}

/** Where to write a file that should come back under `--out`. */
export function outputPath(name: string): string {
  return `${process.env.SKILLCELL_OUT ?? "."}/${name}`;
}

/** The skill's own line that sends a command, for a failure's report and for traces. */
function origin(): string | undefined {
  const places = new Error().stack?.match(/\/[^()\n]*?:\d+(?=:\d+|\)|$)/gm);
  return places?.find((place) => !/\/_(lib|vendor)\//.test(place));
}

function unwrap(text: string): string {
  const body = text.startsWith("⚠ CONTENT WARNINGS:") ? text.slice(text.indexOf("\n") + 1) : text;
  return body.startsWith(BEGIN) && body.endsWith(END) ? body.slice(BEGIN.length, -END.length) : text;
}

const fieldWords = (fields: Record<string, string>) =>
  Object.entries(fields).map(([name, selector]) => `${name}=${selector}`);

function flagWords(options: Record<string, Word | boolean>): Word[] {
  return Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    return value == null || value === false ? [] : value === true ? [flag] : [flag, value];
  });
}

/** The cell's channel or, for a script started by hand, the local server. With the token for it. */
async function findServer() {
  const env = process.env;
  if (env.GSTACK_PORT) {
    return { address: { hostname: "127.0.0.1", port: Number(env.GSTACK_PORT) }, token: env.GSTACK_SKILL_TOKEN ?? "" };
  }
  const home = (env.SKILLCELL_HOME || "~/.skillcell").replace(/^~(?=\/|$)/, () => env.HOME ?? "");
  const token = env.SKILLCELL_TOKEN || (await Bun.file(`${home}/agent.token`).text()).trim();
  return { address: { unix: (await Bun.file(`${home}/server.json`).json()).debug_socket as string }, token };
}

/**
 * One kept-alive HTTP connection. `fetch` will not do: it gives up while a person is asked, may send
 * a request again, and changes connections, whereas one connection is one browse.
 */
class Connection {
  closed = false;
  private socket!: Bun.Socket;
  private unsent = Buffer.alloc(0);
  private chunks: Buffer[] = [];
  private received = 0;
  private head?: { status: number; start: number; end: number; last: boolean };
  private waiting?: PromiseWithResolvers<Answer>;

  private constructor(private token: string) {}

  static async open(): Promise<Connection> {
    const { address, token } = await findServer();
    const connection = new Connection(token);
    const socket: Bun.SocketHandler = {
      data: (_, chunk) => connection.receive(chunk),
      drain: () => connection.flush(),
      close: () => connection.fail(new Error("it was closed")),
      error: (_, error) => connection.fail(error),
    };
    connection.socket = await Bun.connect({ ...address, socket } as Bun.TCPSocketConnectOptions);
    return connection;
  }

  post(route: string, body: string): Promise<Answer> {
    const head = [
      `POST ${route} HTTP/1.1`,
      "Host: 127.0.0.1",
      `Authorization: Bearer ${this.token}`,
      "Content-Type: application/json",
      `Content-Length: ${Buffer.byteLength(body)}`,
    ];
    this.waiting = Promise.withResolvers();
    this.unsent = Buffer.from(`${head.join("\r\n")}\r\n\r\n${body}`);
    this.socket.ref();
    this.flush();
    return this.waiting.promise;
  }

  private flush(): void {
    if (this.unsent.length) this.unsent = this.unsent.subarray(Math.max(this.socket.write(this.unsent), 0));
  }

  private receive(chunk: Buffer): void {
    this.chunks.push(Buffer.from(chunk));
    this.received += chunk.length;
    this.head ??= this.readHead();
    if (!this.head || this.received < this.head.end) return;
    const { status, start, end, last } = this.head;
    this.waiting?.resolve({ status, text: Buffer.concat(this.chunks).toString("utf8", start, end) });
    [this.chunks, this.received, this.head, this.closed] = [[], 0, undefined, last];
    // An idle connection must not keep the script from ending.
    this.socket.unref();
  }

  private readHead() {
    const bytes = Buffer.concat(this.chunks);
    const start = bytes.indexOf("\r\n\r\n") + 4;
    if (start < 4) return undefined;
    const head = bytes.toString("latin1", 0, start);
    const end = start + Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0);
    return { status: Number(head.split(" ")[1]), start, end, last: /^connection: *close/im.test(head) };
  }

  private fail(error: Error): void {
    this.closed = true;
    this.waiting?.reject(error);
  }
}

export type PageExpectation = {
  status?: number;
  moved?: boolean;
  signedIn?: boolean;
  shows?: string;
  gone?: string;
  says?: string;
  despite?: string[];
  timeout?: number;
};

export type RowsExpectation = {
  fields?: string[];
  /** The heading that a field must stand under. */
  columns?: Record<string, string>;
  orEmpty?: string[];
  whole?: boolean;
};

export type WriteExpectation = {
  status?: number;
  redirect?: string;
  fields?: Record<string, string | null>;
  texts?: string[];
  answer?: Record<string, string | number | boolean | null>;
  anyAnswer?: boolean;
  signIn?: boolean;
  timeout?: number;
};

const each = (flag: string, values: string[] = []) => values.flatMap((value) => [flag, value]);

/** The run's browser. A command is never sent twice: it may have paid for something. */
export class Browser {
  /** Gives `FILE:LINE`. Code that sends commands for another file, and later than it asked, can replace it. */
  origin = origin;
  private connection?: Connection;
  private turn: Promise<unknown> = Promise.resolve();

  /** Send any command. Words that are undefined are left out. A last `{ tab }` chooses the tab. */
  async command(name: string, ...words: (Word | { tab: number })[]): Promise<string> {
    const tabId = words.find((word) => typeof word === "object")?.tab;
    const args = words.filter((word) => word !== undefined && typeof word !== "object").map(String);
    return unwrap(await this.post(name, "/command", { command: name, args, tabId, origin: this.origin() }));
  }

  /** Send several commands, each [name, ...args]. Each result has its own `status` and `result`. */
  async batch(commands: string[][]): Promise<BatchResult[]> {
    const request = { commands: commands.map(([command, ...args]) => ({ command, args, origin: this.origin() })) };
    const results: BatchResult[] = JSON.parse(await this.post("batch", "/batch", request)).results;
    return results.map((result) => ({ ...result, result: unwrap(result.result) }));
  }

  private async post(name: string, route: string, request: unknown): Promise<string> {
    const answer = this.turn.then(() => this.exchange(name, route, JSON.stringify(request)));
    this.turn = answer.catch(() => {});
    const { status, text } = await answer;
    if (status === 200) return text;
    const body = text.startsWith("{") ? JSON.parse(text) : {};
    throw new BrowseError(name, body.error ?? text, status, body.reason, body.hint);
  }

  private async exchange(name: string, route: string, body: string): Promise<Answer> {
    if (!this.connection || this.connection.closed) {
      this.connection = await Connection.open().catch((error) => {
        const hint = "Use `skillcell run`, or start `skillcell serve` before a script that you run by hand";
        throw new BrowseError(name, `no server was found: ${error.message}`, 0, "", hint);
      });
    }
    return this.connection.post(route, body).catch((error) => {
      throw new BrowseError(name, `the connection to the server broke: ${error.message}`);
    });
  }

  private async json(name: string, ...words: Word[]): Promise<any> {
    const text = await this.command(name, ...words);
    try {
      return JSON.parse(text);
    } catch {
      throw new BrowseError(name, text.slice(0, 200), 200, "COMMAND_FAILED");
    }
  }

  // Going places

  /** Open a page and return its HTTP status. A 404 is not an error. */
  goto = async (url: string) => Number(/\((\d+)\)$/.exec(await this.command("goto", url))?.[1]) || null;
  back = () => this.command("back");
  forward = () => this.command("forward");
  reload = () => this.command("reload");
  /** Wait for an element, or for "--load", "--domcontentloaded" or "--networkidle". */
  wait = (target: string, timeoutMs?: number) => this.command("wait", target, timeoutMs);
  scroll = (...words: Word[]) => this.command("scroll", ...words);
  viewport = (width: number, height: number, ...flags: Word[]) =>
    this.command("viewport", `${width}x${height}`, ...flags);
  tabs = () => this.command("tabs");
  tab = (tab: number) => this.command("tab", tab);
  newTab = async (url?: string): Promise<number> => (await this.json("newtab", url)).tabId;
  closeTab = (tab?: number) => this.command("closetab", tab);
  /** Work within an iframe from now on, or with "main" in the page again. */
  frame = (...words: Word[]) => this.command("frame", ...words);
  /** Wait while a person finishes a step, such as a captcha, in the live view. */
  handoff = (message?: string) => this.command("handoff", message);

  // Reading

  url = () => this.command("url");
  text = (target?: string) => this.command("text", target);
  /** `shadow` puts the content of open shadow roots in place. */
  html = (target?: string, options: { shadow?: boolean } = {}) => this.command("html", target, ...flagWords(options));
  links = async () =>
    [...(await this.command("links")).matchAll(/^(.*) → (.*)$/gm)].map(([, text, url]) => ({ text, url }));
  /**
   * An item for each row. A field is SELECTOR or SELECTOR@ATTRIBUTE.
   * `next` or `scroll` reads the whole list. Stopping at `maxPages` throws, unless `allowPartial`.
   */
  extract = async (rows: string, fields: Record<string, string>, options: ExtractOptions = {}) => {
    const { allowPartial, ...flags } = options;
    const result: Extracted = await this.json("extract", rows, ...fieldWords(fields), ...flagWords(flags));
    if (result.complete !== false || allowPartial) return result;
    const message = `the list goes on after ${result.pages} pages and ${result.count} rows`;
    throw new BrowseError("extract", message, 200, "COMMAND_FAILED", "raise maxPages, or pass allowPartial: true");
  };
  /** The last `extract`'s result, with fields added from the page that each row links to. */
  details = (urlField: string, fields: Record<string, string>, options: ReadOptions = {}): Promise<Extracted> =>
    this.json("details", urlField, ...fieldWords(fields), ...flagWords(options));
  /** The JSON document that `goto` opened. */
  readJson = (options: { anyStatus?: boolean } = {}) => this.json("json", ...flagWords(options));
  forms = () => this.json("forms");
  attrs = (target: string): Promise<Record<string, string>> => this.json("attrs", target);
  media = (...words: Word[]) => this.json("media", ...words);
  data = (...flags: Word[]) => this.json("data", ...flags);
  css = (target: string, name: string) => this.command("css", target, name);
  /** `state` is visible, hidden, enabled, disabled, checked, editable or focused. */
  isState = async (state: string, target: string) => (await this.command("is", state, target)) === "true";
  read = (name: string, ...words: Word[]) => this.json("read", name, ...words);
  expect = (check: string, ...words: Word[]) => this.command("expect", check, ...words);
  accessibility = () => this.command("accessibility");
  snapshot = (...flags: Word[]) => this.command("snapshot", ...flags);
  inspect = (...words: Word[]) => this.command("inspect", ...words);
  console = (...flags: Word[]) => this.command("console", ...flags);
  dialog = (...flags: Word[]) => this.command("dialog", ...flags);
  network = (...flags: Word[]) => this.command("network", ...flags);
  perf = () => this.command("perf");
  status = () => this.command("status");

  // Acting

  click = (target: string, { button }: { button?: "left" | "right" | "middle" } = {}) =>
    this.command("click", target, ...(button ? ["--button", button] : []));
  dblclick = (target: string) => this.command("dblclick", target);
  drag = (source: string, destination: string) => this.command("drag", source, destination);
  check = (target: string) => this.command("check", target);
  uncheck = (target: string) => this.command("uncheck", target);
  fill = (target: string, value: string) => this.command("fill", target, value);
  /** A list chooses exactly those options of a multiple select. */
  select = (target: string, value: string | string[]) =>
    this.command("select", target, ...(Array.isArray(value) ? ["--all", ...value] : [value]));
  hover = (target: string) => this.command("hover", target);
  focus = (target: string) => this.command("focus", target);
  type = (text: string) => this.command("type", text);
  press = (key: string) => this.command("press", key);
  dialogAccept = (text?: string) => this.command("dialog-accept", text);
  dialogDismiss = () => this.command("dialog-dismiss");

  // Checking. Each waits for what it expects, and throws with what the site said.

  /** The tab is at a path like "/orders/*", and shows no error. Returns what stood at each wildcard. */
  expectPage = (pattern: string, { despite, ...flags }: PageExpectation = {}): Promise<string[]> =>
    this.json("expect-page", pattern, ...flagWords(flags), ...each("--despite", despite));
  /** The latest action sent a write like "POST /orders", and the site accepted it. Null stands for any value. */
  expectWrite = (rule: string, { fields = {}, texts, answer = {}, ...flags }: WriteExpectation = {}) => {
    const sent = Object.entries(fields).map(([name, text]) => (text === null ? name : `${name}=${text}`));
    const keys = Object.entries(answer).map(([key, value]) => (value === null ? key : `${key}=${JSON.stringify(value)}`));
    const lists = [...each("--field", sent), ...each("--text", texts), ...each("--answer", keys)];
    return this.command("expect-write", rule, ...flagWords(flags), ...lists);
  };
  /** The last `extract` has rows with these fields, or has none on a page with one of `orEmpty`. */
  expectRows = ({ fields, columns = {}, orEmpty, whole }: RowsExpectation = {}) => {
    const named = [...each("--field", fields), ...each("--column", fieldWords(columns))];
    return this.command("expect-rows", ...named, ...each("--or-empty", orEmpty), ...flagWords({ whole }));
  };
  /** The last `fetch` came from that path, and is no error. Returns its JSON, or { body }. */
  expectReply = (pattern: string, options: { status?: number; json?: boolean; anyAnswer?: boolean } = {}) =>
    this.json("expect-reply", pattern, ...flagWords(options));
  /** One field of the first row, as `extract` reads it. Throws if there is none. */
  firstValue = async (rows: string, field: string): Promise<string> => {
    const value = (await this.extract(rows, { value: field }, { quiet: true })).items[0]?.value;
    if (!value) throw new BrowseError("extract", `the page has no ${rows} with ${field}`, 200, "COMMAND_FAILED");
    return String(value);
  };

  // Files

  upload = (target: string, ...paths: string[]) => this.command("upload", target, ...paths);
  /** HTTP with the session's cookies. A 404 is no error. */
  fetch = (url: string, { method, headers = {}, body }: FetchOptions = {}): Promise<Fetched> =>
    this.json(
      "fetch",
      url,
      ...Object.entries(headers).flatMap(([name, value]) => ["--header", `${name}:${value}`]),
      ...(method ? ["--method", method] : []),
      ...(body === undefined ? [] : ["--body", body]),
    );
  download = (urlOrRef: string, ...words: Word[]) => this.command("download", urlOrRef, ...words);
  screenshot = (...words: Word[]) => this.command("screenshot", ...words);
  pdf = (...words: Word[]) => this.command("pdf", ...words);
  saveDownload = (path?: string) => this.command("save-download", path);
  scrape = (kind: string, ...flags: Word[]) => this.command("scrape", kind, ...flags);
  archive = (path?: string) => this.command("archive", path);

  // With `access: admin`

  js = (expression: string) => this.command("js", expression);
  eval = (path: string) => this.command("eval", path);
  cookies = () => this.json("cookies");
  cookie = (name: string, value: string) => this.command("cookie", `${name}=${value}`);
  storage = () => this.json("storage");
  setStorage = (key: string, value: string) => this.command("storage", "set", key, value);
  header = (name: string, value: string) => this.command("header", `${name}:${value}`);
  useragent = (value: string) => this.command("useragent", value);
  loadHtml = (...words: Word[]) => this.command("load-html", ...words);
}

export type HttpOptions = { despiteScripts?: boolean; linkedStyles?: boolean };

const READER = `import sys; sys.path.append("/cell/lib"); from skillcell.fetched.pipe import serve; serve()`;

/** Bun cannot build a page's tree as a browser does, so the cell's Python reads the pages. A line is a message. */
class OverHttp extends Browser {
  private reader?: Bun.Socket;
  private unsent = Buffer.alloc(0);
  private chunks: Buffer[] = [];
  private waiting?: PromiseWithResolvers<string>;
  private latest: Promise<unknown> = Promise.resolve();

  constructor(private options: HttpOptions) {
    super();
  }

  override command(name: string, ...words: (Word | { tab: number })[]): Promise<string> {
    const args = words.filter((word) => word !== undefined && typeof word !== "object").map(String);
    const answer = this.latest.then(() => this.ask(name, args));
    this.latest = answer.catch(() => {});
    return answer;
  }

  override async batch(): Promise<never> {
    throw new BrowseError("batch", "overHttp sends one command at a time", 400, "BAD_USAGE");
  }

  private async ask(name: string, args: string[]): Promise<string> {
    this.reader ??= await this.start();
    const failure = ({ problem, status, reason, hint }: BrowseError) => ({ error: problem, status, reason, hint });
    let said = await this.tell(name, [name, args]);
    while (Array.isArray(said))
      said = await this.tell(name, await browse.command(said[0], ...said[1]).then((text) => ({ text }), failure));
    if ("text" in said) return said.text;
    throw new BrowseError(name, said.error, said.status, said.reason, said.hint);
  }

  /** Over a socket, since a pipe from a child would keep the script from ending. */
  private start(): Promise<Bun.Socket> {
    const { despiteScripts = false, linkedStyles = true } = this.options;
    const options = JSON.stringify({ despite_scripts: despiteScripts, linked_styles: linkedStyles });
    const stdio: any = ["ignore", "ignore", "inherit", "pipe"];
    const python = Bun.spawn(["python3", "-I", "-B", "-c", READER, options], { stdio });
    python.unref();
    const socket: Bun.SocketHandler = {
      data: (_, chunk) => {
        this.chunks.push(Buffer.from(chunk));
        if (chunk.at(-1) === 10) this.waiting?.resolve(Buffer.concat(this.chunks.splice(0)).toString());
      },
      drain: () => this.flush(),
      close: () => this.waiting?.resolve(""),
    };
    return Bun.connect({ fd: python.stdio[3], socket, data: python } as any);
  }

  private flush(): void {
    if (this.unsent.length) this.unsent = this.unsent.subarray(Math.max(this.reader!.write(this.unsent), 0));
  }

  private async tell(name: string, message: unknown): Promise<any> {
    this.waiting = Promise.withResolvers();
    this.unsent = Buffer.from(`${JSON.stringify(message)}\n`);
    this.reader!.ref();
    this.flush();
    const line = this.reader!.readyState > 0 ? await this.waiting.promise : "";
    this.reader!.unref();
    if (!line) throw new BrowseError(name, "the Python that reads fetched pages has ended");
    return JSON.parse(line);
  }
}

/**
 * A `browse` for `browser: false`. Its `goto`, `extract` and `details` read fetched HTML, in the cell.
 * It throws where a browser could give another result. `despiteScripts` vouches that the pages' scripts do not
 * change what is read, and `linkedStyles: false` that their style sheet files do not.
 * In a run that has a browser, it is `browse` itself.
 */
export function overHttp(options: HttpOptions = {}): Browser {
  return process.env.SKILLCELL_NO_BROWSER ? new OverHttp(options) : browse;
}

function reportAndExit(error: unknown): never {
  console.error(error instanceof BrowseError ? error.message : error);
  process.exit(1);
}

process.on("uncaughtException", reportAndExit);
process.on("unhandledRejection", reportAndExit);

export const browse = new Browser();
