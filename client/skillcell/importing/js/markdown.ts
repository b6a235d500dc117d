// HTML as Markdown, for OpenCLI's `htmlToMarkdown`. An unknown element gives its content.

type Element = { tag: string; attributes: string; children: (Element | string)[] };

const TOKEN = /<!--[^]*?-->|<!\[CDATA\[([^]*?)\]\]>|<(\/?)([a-z][\w:-]*)((?:"[^"]*"|'[^']*'|[^'">])*)>|([^<]+|<)/gi;
const VOID = /^(area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;
const BLOCK = /^(address|article|aside|dd|details|div|dl|dt|figcaption|figure|footer|header|main|nav|p|section|summary)$/;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " " };
const MARKS: Record<string, string> = { b: "**", strong: "**", i: "_", em: "_", del: "~~", s: "~~" };

/** Any other named entity is valid Markdown as it stands. */
const decoded = (text: string) =>
  text.replace(/&(?:#(\d+|x[\da-f]+)|(\w+));/gi, (whole, code, name) =>
    code ? String.fromCodePoint(Math.min(Number(`0${code}`), 0x10ffff)) : Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : whole,
  );

function parse(html: string): Element {
  const open: Element[] = [{ tag: "", attributes: "", children: [] }];
  for (const [, verbatim, closing, name, attributes, text] of html.matchAll(TOKEN)) {
    const tag = name?.toLowerCase();
    if (verbatim || text) open.at(-1)!.children.push(verbatim ?? decoded(text));
    if (!tag) continue;
    if (closing) {
      const depth = open.findLastIndex((element) => element.tag === tag);
      if (depth > 0) open.length = depth;
      continue;
    }
    if (/^(li|p|td|th|tr)$/.test(tag) && open.at(-1)!.tag === tag) open.pop();
    const element = { tag, attributes, children: [] };
    open.at(-1)!.children.push(element);
    if (!VOID.test(tag) && !attributes.endsWith("/")) open.push(element);
  }
  return open[0];
}

const attribute = ({ attributes }: Element, name: string) =>
  decoded(new RegExp(`(?:^|\\s)${name}=(?:"([^"]*)"|'([^']*)'|(\\S+))`, "i").exec(attributes)?.slice(1).join("") ?? "");
const plainText = (node: Element | string): string =>
  typeof node === "string" ? node : node.tag === "br" ? "\n" : node.children.map(plainText).join("");
const within = (element: Element, tags: RegExp): Element[] =>
  element.children.flatMap((child) => (typeof child === "string" ? [] : tags.test(child.tag) ? [child] : within(child, tags)));
const fenceFor = (code: string, least: number) =>
  "`".repeat(Math.max(least, ...(code.match(/`+/g) ?? []).map((run) => run.length + 1)));
const block = (text: string) => `\n\n${text}\n\n`;

function contentOf({ children }: Element): string {
  return children.map(render).reduce((text, next) => {
    const [before, after] = [/\s*$/.exec(text.slice(-8))![0], /^\s*/.exec(next)![0]];
    const breaks = Math.min(2, (before + after).split("\n").length - 1);
    return text.slice(0, text.length - before.length) + ("\n".repeat(breaks) || (before + after).slice(0, 1)) + next.slice(after.length);
  }, "");
}

function render(node: Element | string): string {
  if (typeof node === "string") return node.replace(/\s+/g, " ").replace(/[\\*_`[\]]/g, "\\$&");
  const { tag } = node;
  if (/^(script|style|template)$/.test(tag)) return "";
  if (tag === "br") return "\n";
  if (tag === "hr") return block("* * *");
  if (tag === "img") return attribute(node, "src") && `![${attribute(node, "alt")}](${attribute(node, "src")})`;
  if (tag === "pre") {
    const [code, inner = node] = [plainText(node).replace(/\n$/, ""), within(node, /^code$/)[0]];
    const language = /language-(\S+)/.exec(attribute(inner, "class"))?.[1] ?? "";
    return block(`${fenceFor(code, 3)}${language}\n${code}\n${fenceFor(code, 3)}`);
  }
  if (tag === "code") {
    const code = plainText(node).replace(/^`.*|.*`$/, " $& ");
    return code && fenceFor(code, 1) + code + fenceFor(code, 1);
  }
  if (tag === "ul" || tag === "ol") {
    let number = Number(attribute(node, "start") || 1);
    const items = node.children.map((child) => {
      const mark = typeof child === "string" || child.tag !== "li" ? "" : tag === "ul" ? "- " : `${number++}. `;
      return mark + render(child).trim().replace(/\n(?=.)/g, `\n${" ".repeat(mark.length)}`);
    });
    return block(items.filter(Boolean).join("\n"));
  }
  if (tag === "table") {
    const cell = (each: Element) => contentOf(each).trim().replace(/\n+/g, " ").replaceAll("|", "\\|");
    const [head = [], ...rows] = within(node, /^tr$/).map((row) => within(row, /^t[dh]$/).map(cell));
    const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
    return block(within(node, /^caption$/).map(contentOf).join("")) + block(lines.join("\n"));
  }
  const content = contentOf(node);
  const around = (before: string, after: string) => content.replace(/\S(?:[^]*\S)?/, (text) => before + text + after);
  if (/^h[1-6]$/.test(tag)) return block(`${"#".repeat(Number(tag[1]))} ${content.trim()}`);
  if (tag === "blockquote") return block(content.trim().replace(/^/gm, "> "));
  if (tag === "a" && attribute(node, "href")) return around("[", `](${attribute(node, "href").replace(/[()]/g, "\\$&")})`);
  if (Object.hasOwn(MARKS, tag)) return around(MARKS[tag], MARKS[tag]);
  return BLOCK.test(tag) ? block(content.trim()) : content;
}

export const htmlToMarkdown = (html?: string) => contentOf(parse(html ?? "")).trim();
