// The global `fetch` and `https.get`, by way of skillcell's `fetch`.

import { EventEmitter } from "node:events";
import { Readable } from "node:stream";
import { checkCookieHeader, checkSent, JAR } from "./cookies";
import { forSource, send, stop, unsupported } from "./run";

const SET_BY_SKILLCELL = ["accept-encoding", "connection", "content-length", "cookie", "host"];

const sourceFetch = (input: any, init?: RequestInit) => forSource(() => cellFetch(input, init));

export function provideHttp(): void {
  globalThis.fetch = sourceFetch as typeof fetch;
  // Not imported here: the first import fixes what `import { get }` gives.
  process.getBuiltinModule("node:https").get = cellGet as any;
}

/** `https.get` follows no redirect, so a chain of them is shown as one, to where it ended. */
function cellGet(url: unknown, ...rest: any[]) {
  if (typeof url !== "string" && !(url instanceof URL)) unsupported("https.get without a URL");
  const request = Object.assign(new EventEmitter(), { setTimeout: () => request, destroy: () => request, end: () => request });
  if (typeof rest.at(-1) === "function") request.on("response", rest.pop());
  sourceFetch(url, { headers: rest[0]?.headers }).then(
    async (response) => {
      const body = response.redirected ? [] : [Buffer.from(await response.arrayBuffer())];
      const head = response.redirected
        ? { statusCode: 302, headers: { location: response.url } }
        : { statusCode: response.status, headers: Object.fromEntries(response.headers) };
      request.emit("response", Object.assign(Readable.from(body, { objectMode: false }), head));
    },
    (error) => request.emit("error", error),
  );
  return request;
}

/** `signal` is ignored: the server limits a request's time, and stops its clock while a person is asked. */
async function cellFetch(input: any, init: RequestInit = {}): Promise<Response> {
  const request = new Request(input instanceof URL ? input.href : input, { ...init, signal: null });
  checkCookieHeader(request.headers.get("cookie") ?? "");
  const headers = new Headers(request.headers);
  for (const name of SET_BY_SKILLCELL) headers.delete(name);
  const words = [request.url, "--method", request.method];
  const sent = Buffer.from(await request.arrayBuffer());
  if (sent.length) {
    if (!Buffer.from(sent.toString()).equals(sent)) unsupported("fetch with a binary body");
    if (!headers.has("content-type")) headers.set("content-type", "text/plain;charset=UTF-8");
    words.push("--body", sent.toString());
  }
  for (const [name, value] of headers) words.push("--header", `${name}:${value}`);
  checkSent(words.join(" "));

  const reply = JSON.parse(await send("fetch", ...words));
  const redirected = reply.url !== request.url.split("#")[0];
  if (redirected && request.redirect !== "follow") unsupported(`fetch with redirect: "${request.redirect}"`);
  const body = Buffer.from(reply.body, reply.encoding ?? "utf8");
  const response = new Response([204, 205, 304].includes(reply.status) ? null : body, { status: reply.status });
  for (const [name, value] of Object.entries<string>(reply.headers)) {
    response.headers.set(name, Buffer.from(value).toString("latin1"));
  }
  response.headers.set("set-cookie", `${JAR.name}=${JAR.value}`);
  const charset = /charset="?([\w-]+)/i.exec(reply.headers["content-type"] ?? "")?.[1] ?? "utf-8";
  if (!reply.encoding && !/^utf-?8$/i.test(charset)) {
    const bytes = async () => encoded(reply.body, charset);
    Object.defineProperties(response, { bytes: { value: bytes }, arrayBuffer: { value: async () => (await bytes()).buffer } });
  }
  return Object.defineProperties(response, { url: { value: reply.url }, redirected: { value: redirected } });
}

/** The server has decoded the text. A source that decodes it itself needs the bytes back. */
function encoded(text: string, charset: string): Uint8Array {
  const decoder = new TextDecoder(charset);
  const table = new Map<string, number[]>();
  for (let code = 0xffff; code >= 0; code--) {
    const bytes = code < 0x100 ? [code] : [code >> 8, code & 0xff];
    if (code < 0x100 || code >= 0x8000) table.set(decoder.decode(Uint8Array.from(bytes)), bytes);
  }
  const lost = (character: string) => stop(`fetch cannot give back the bytes of ${character} in ${charset}`);
  return Uint8Array.from([...text].flatMap((character) => table.get(character) ?? lost(character)));
}
