// Print what a page says of itself.

import { args, browse, emit } from "./_lib/browse-client";

type Row = Record<string, string | null>;
export type Page = { url: string; title: string; language: string | null; metas: Row[]; links: Row[]; jsonLd: unknown[] };

const FEED_TYPES = ["application/rss+xml", "application/atom+xml", "application/feed+json"];

export function summarise(page: Page) {
  const jsonLd = page.jsonLd.flatMap(unpack);
  const subject = jsonLd.find((item) => item.headline) ?? jsonLd.find((item) => item["@type"] === "Product") ?? {};
  const meta = (...names: string[]) =>
    first(...names.map((name) => page.metas.find((m) => (m.property ?? m.name)?.toLowerCase() === name)?.content));
  const links = (rel: string) => page.links.filter((link) => link.rel?.toLowerCase().split(/\s+/).includes(rel));
  const absolute = (href?: string | null) => {
    const url = href ? URL.parse(href, page.url) : null;
    return url && /^https?:$/.test(url.protocol) ? url.href : null;
  };
  return {
    url: page.url,
    title: first(meta("og:title", "twitter:title"), subject.headline, subject.name, page.title),
    description: first(meta("og:description", "twitter:description"), subject.description, meta("description")),
    canonical: absolute(links("canonical")[0]?.href),
    image: absolute(first(meta("og:image", "twitter:image"), ...values(subject.image, "url"))),
    site: meta("og:site_name"),
    author: first(values(subject.author, "name").join(", "), meta("author", "article:author")),
    published: first(subject.datePublished, meta("article:published_time", "date")),
    language: first(page.language),
    feeds: links("alternate")
      .filter((link) => FEED_TYPES.includes(link.type?.toLowerCase() ?? ""))
      .map((link) => ({ title: first(link.title), url: absolute(link.href) }))
      .filter((feed) => feed.url),
    jsonLd,
  };
}

function unpack(item: any): Record<string, any>[] {
  if (Array.isArray(item)) return item.flatMap(unpack);
  if (item === null || typeof item !== "object") return [];
  return item["@graph"] ? unpack(item["@graph"]) : [item];
}

/** JSON-LD gives a value as text, as an object, or as a list of either. */
function values(value: any, key: string): string[] {
  return [value].flat().map((item) => item?.[key] ?? item).filter((item) => typeof item === "string");
}

function first(...candidates: unknown[]): string | null {
  const text = candidates.find((candidate) => typeof candidate === "string" && candidate.trim());
  return typeof text === "string" ? text.trim().replace(/\s+/g, " ") : null;
}

async function readPage(): Promise<Page> {
  const quiet = { quiet: true };
  // `extract` waits for a first row. With the root among the rows, a page that has none costs no wait.
  const metas = await browse.extract("html, meta", { name: "@name", property: "@property", content: "@content" }, quiet);
  const links = await browse.extract("html, link", { rel: "@rel", type: "@type", title: "@title", href: "@href" }, quiet);
  const [root] = (await browse.extract("html", { title: "head > title", language: "@lang" }, quiet)).items;
  return {
    url: await browse.url(),
    title: root?.title ?? "",
    language: root?.language ?? null,
    metas: metas.items,
    links: links.items,
    jsonLd: (await browse.data("--jsonld")).jsonLd,
  };
}

if (import.meta.main) {
  const status = await browse.goto(args().url);
  if (status && status >= 400) {
    console.error(`The page answered HTTP ${status}`);
    process.exit(1);
  }
  await emit(summarise(await readPage()));
}
