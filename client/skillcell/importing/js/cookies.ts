// A source sees the cookies that the page's own JavaScript can. A placeholder stands for any other that it looks for.

import type { InPage } from "./in-page";
import { send, stop } from "./run";

const HIDDEN = "skillcell-hidden-cookie-";
/** Stands for the whole jar, in a `Cookie` header that is built from a list or from `Set-Cookie`. */
export const JAR = { name: "skillcell", value: `${HIDDEN}jar` };

const shown = new Set<string>();
const assumed = new Set<string>();
let isConfirmed = true;
let turn: Promise<unknown> = Promise.resolve();

/** One at a time, since it may change tabs. */
export function readCookies(...given: Parameters<typeof readNow>): ReturnType<typeof readNow> {
  const read = turn.then(() => readNow(...given));
  turn = read.catch(() => {});
  return read;
}

async function readNow(page: InPage, wanted: string[], start: string, filter: { url?: string; domain?: string }) {
  const domain = (filter.url ? new URL(filter.url).hostname : (filter.domain ?? new URL(start).hostname)).replace(/^\./, "");
  // An API's subdomain seldom has a page to open, and shares the site's cookies.
  const isThere = (url: string) => {
    const { hostname } = new URL(url);
    return `.${hostname}`.endsWith(`.${domain}`) || (hostname !== "" && domain.endsWith(`.${hostname.replace(/^www\./, "")}`));
  };
  let text: string;
  await page.openAnyPage();
  if (isThere(await send("url"))) {
    text = await page.evaluate("document.cookie");
  } else {
    const active = /^→ \[(\d+)\]/m.exec(await send("tabs"))![1];
    await send("newtab", isThere(start) ? start : `https://${domain}/`);
    text = await page.evaluate("document.cookie");
    await send("closetab");
    await send("tab", active);
  }
  const pairs = text.split("; ").filter(Boolean);
  const visible = pairs.map((pair) => ({ name: pair.split("=")[0], value: pair.slice(pair.indexOf("=") + 1) }));
  const hidden = wanted.filter((name) => !visible.some((cookie) => cookie.name === name));
  for (const pair of pairs) shown.add(pair);
  for (const name of hidden) assumed.add(name);
  if (hidden.length) isConfirmed = false;
  const placeholders = [JAR, ...hidden.map((name) => ({ name, value: HIDDEN + name }))];
  return [
    ...visible.map((cookie) => ({ ...cookie, domain, path: "/", httpOnly: false })),
    ...placeholders.map((cookie) => ({ ...cookie, domain, path: "/", httpOnly: true })),
  ];
}

/** The session sends its own cookies, so the header can be left out if it holds no others. */
export function checkCookieHeader(header: string): void {
  const own = header.split(/;\s*/).find((pair) => pair && !shown.has(pair) && !pair.includes(HIDDEN));
  if (own) stop(`The source sets the cookie ${own.split("=")[0]} itself, which an imported skill cannot do`);
}

/** For all that a source sends to a page or a site. */
export function checkSent(text: string): string {
  refusePlaceholder(text);
  isConfirmed = true;
  return text;
}

export function checkResult(result: unknown): void {
  refusePlaceholder(JSON.stringify(result ?? null));
  if (!assumed.size) return;
  const names = [...assumed].join(", ");
  if (!isConfirmed) stop(`The result depends on whether the cookie ${names} exists, which a skill cannot see`);
  console.error(`The source was told that the cookie ${names} exists. A skill cannot see whether it does`);
}

function refusePlaceholder(text: string): void {
  const name = new RegExp(`${HIDDEN}([\\w.-]*)`).exec(text)?.[1];
  if (name === undefined) return;
  const what = name === "jar" ? "the session's cookies" : `the cookie ${name}`;
  stop(`The source needs the value of ${what}: you are signed out, or it is HttpOnly and never shown to a skill`);
}
