import { expect, test } from "bun:test";
import { type Page, summarise } from "./script";

const bare: Page = { url: "https://example.com/a/b", title: "", language: null, metas: [], links: [], jsonLd: [] };

test("what a page does not state is null", () => {
  expect(summarise(bare)).toMatchObject({ title: null, image: null, author: null, canonical: null, feeds: [] });
});

test("Open Graph comes before plain HTML, unless it is empty", () => {
  const metas = [
    { name: "Description", content: "plain" },
    { property: "og:description", content: " " },
    { property: "og:title", content: "Open\n Graph" },
  ];
  expect(summarise({ ...bare, title: "Plain", metas })).toMatchObject({ title: "Open Graph", description: "plain" });
});

test("JSON-LD is unpacked, and its values may be text, objects or lists", () => {
  const article = { headline: "H", author: [{ name: "Bakers" }, "Millers"], image: { url: "/i.png" } };
  const found = summarise({ ...bare, jsonLd: [null, { "@graph": [{ "@type": "WebSite" }, article] }] });
  expect(found).toMatchObject({ title: "H", author: "Bakers, Millers", image: "https://example.com/i.png" });
  expect(found.jsonLd).toHaveLength(2);
});

test("feeds are absolute http URLs", () => {
  const links = [
    { rel: "alternate", type: "application/atom+xml", href: "feed.xml", title: "Posts" },
    { rel: "alternate", type: "application/rss+xml", href: "javascript:go()" },
    { rel: "alternate", type: "text/html", href: "/pt" },
  ];
  expect(summarise({ ...bare, links }).feeds).toEqual([{ title: "Posts", url: "https://example.com/a/feed.xml" }]);
});
