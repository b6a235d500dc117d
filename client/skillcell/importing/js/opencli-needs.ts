// What an OpenCLI file needs. It reads the file's bundle, from which unused helpers and comments are gone.
// This only decides what to ask for and what to refuse early. The cell and the server enforce the limits.

import { InPage } from "./in-page";
import { type Command, MODULES, namedImports, PACKAGE, pathOf } from "./opencli-modules";
import { pageCalls } from "./opencli-page";
import { FILTERS, splitFilters, STEPS } from "./opencli-pipeline";

const PAGE_CALLS = Object.keys(pageCalls({} as any, new InPage({} as any)));
const HARMLESS_MODULES = /^(assert|buffer|crypto|events|path|querystring|stream|string_decoder|timers|url|util|zlib)(\/|$)/;
const HARMLESS_CALLS: Record<string, RegExp> = {
  fs: /^(access|appendFile|close|constants|copyFile|create(Read|Write)Stream|exists|[fl]?stat|mkdir|mkdtemp|open|read|readFile|realpath|rename|rm|unlink|write|writeFile)(Sync)?$/,
  https: /^get$/,
  os: /^(EOL|platform|tmpdir)$/,
};
const WHY: Record<string, string> = {
  child_process: "starts a local program",
  fs: "works on your own files",
  os: "reads your machine or home folder",
};

const all = (code: string, pattern: RegExp) => [...new Set([...code.matchAll(pattern)].map((match) => match[1]))];
const escaped = (name: string) => name.replaceAll("$", "\\$");

export async function bundle(file: string): Promise<string> {
  const built = await Bun.build({
    entrypoints: [pathOf(file)],
    target: "bun",
    packages: "external",
    define: { fetch: "CELL_FETCH", "globalThis.fetch": "CELL_FETCH" },
  });
  return built.outputs[0].text();
}

/** Each use of another module, as the module and the name used. */
function moduleUses(code: string): [string, string][] {
  const body = code.replace(/^import\b[^;]*;$/gm, "");
  const named = namedImports(code).filter(({ local }) => new RegExp(`(?<![\\w$.])${escaped(local)}\\b`).test(body));
  const wholes = [
    ...code.matchAll(/^import (?:\* as )?([\w$]+)(?:, \{[^}]*\})? from "([^"]+)"/gm),
    ...code.matchAll(/([\w$]+) = (?:await import|\w*require)\("([^"]+)"\)/g),
  ].flatMap(([, local, from]) =>
    all(body, new RegExp(`(?<![\\w$.])${escaped(local)}\\.(?:default\\.|promises\\.)?(\\w+)`, "g")).map((name) => ({ from, name })),
  );
  const picked = [...code.matchAll(/\{([^{}]*)\} = (?:await import|\w*require)\("([^"]+)"\)/g)].flatMap(([, names, from]) =>
    all(names, /(?:^|,)\s*(\w+)/g).map((name) => ({ from, name })),
  );
  return [...named, ...wholes, ...picked].map(({ from, name }) => [from.replace(/^node:/, "").replace(/^fs\/promises$/, "fs"), name]);
}

export function needs(code: string) {
  const problems: string[] = [];
  for (const [from, name] of moduleUses(code)) {
    if (from.startsWith(PACKAGE)) {
      if (!(name in (MODULES[from.slice(PACKAGE.length)] ?? {}))) problems.push(`OpenCLI's ${name} is not supported`);
    } else if (!HARMLESS_MODULES.test(from) && !HARMLESS_CALLS[from]?.test(name)) {
      problems.push(`${from}.${name} ${WHY[from] ?? "is not supported"}`);
    }
  }
  for (const name of all(code, /\b(Bun\.(?:spawn|spawnSync|write|\$)|process\.stdin|process\.env\.HOME|new WebSocket)(?![\w$])/g)) {
    problems.push(`${name} is not supported`);
  }
  if (/\bhtmlToMarkdown\d*\([^()]*,/.test(code)) problems.push("htmlToMarkdown with rules of its own is not supported");
  const tested = all(code, /(?:typeof |!|if \(|&& )page\d*\??\.(\w+)\b(?!\()/g);
  const optional = [...tested, ...all(code, /\bpage\d*\??\.(\w+)(?:\?\.\(| \? | && )/g)];
  for (const name of all(code, /(?:\bawait|\breturn|=>) page\d*\.(\w+)\(/g)) {
    const isOfData = (name in Array.prototype || name in String.prototype) && name !== "keys";
    if (!PAGE_CALLS.includes(name) && !optional.includes(name) && !isOfData) problems.push(`page.${name} is not supported`);
  }
  const cookies = code.includes(".getCookies")
    ? all(code, /(?:\b(?:c|cookie\d*)\.name === |\b(?:names|cookieNames)\d*\.has\(|\bcookieMap\d*\[)"([\w.-]+)"/g)
    : [];
  return {
    problems,
    optional,
    cookies,
    fetches: /CELL_FETCH|from "(node:)?https"/.test(code),
    asks_address: /\blocation\.(href|pathname)\b|\.getCurrentUrl\b/.test(code),
    saves: /\b(writeFile|appendFile|createWriteStream)(Sync)?\d*\(/.test(code),
    posts: /\bmethod\b["']?\s*[:=](?!\s*["'](GET|HEAD)["'])/i.test(code),
    variables: all(code, /\bprocess\.env\.(\w+)/g).filter((name) => !/^(OPENCLI_|NODE_|VITEST)/.test(name)),
    ...addresses(code),
  };
}

/** The hosts of all strings that begin with a URL, and those among them that the page is sent to. */
function addresses(code: string) {
  const strings = new Map<string, string[]>();
  for (const [, name, text] of code.matchAll(/([\w$]+) = (?:new URL\()?["'`]([^"'`\s]{4,300})/g)) {
    strings.set(name, [...(strings.get(name) ?? []), text].slice(0, 5));
  }
  const spelt = (text: string, depth = 0): string[] => {
    const [whole, name] = /\$\{([\w$]+)\}/.exec(text) ?? [];
    const values = depth < 3 && whole ? strings.get(name) : undefined;
    return values?.flatMap((value) => spelt(text.replace(whole!, () => value), depth + 1)) ?? [text];
  };
  const hostsOf = (texts: string[]) => [
    ...new Set(texts.flatMap((text) => spelt(text)).flatMap((url) => {
      const host = /^https?:\/\/(?:[\w-]*\$\{[^}]*\}[\w-]*\.)?([\w-]+(?:\.[\w-]+)+(?::\d+)?)(?![\w.-])/.exec(url);
      return host ? [host[1]] : [];
    })),
  ];
  const prose = /\b(description|help|example|hint): (".*"|'.*'|`.*`)/g;
  const targets = [...code.matchAll(/(?:\.goto\(|\bnavigate: |\b\w+Url: )(?:["'`]([^"'`\s]+)|([\w$]+))/g)];
  return {
    mentioned: hostsOf(all(code.replace(prose, ""), /["'`](https?:\/\/[^"'`\s]+)/g)),
    opened: hostsOf(targets.map(([, text, name]) => text ?? `\${${name}}`)),
  };
}

export function pipelineProblems({ pipeline, func }: Command): string[] {
  if (func) return [];
  if (!Array.isArray(pipeline)) return ["it has neither `func` nor `pipeline`"];
  const steps = pipeline.flatMap((step) => Object.keys(step ?? {})).filter((name) => !(name in STEPS));
  const filters = all(JSON.stringify(pipeline), /\$\{\{(.*?)\}\}/g)
    .flatMap((expression) => splitFilters(expression).slice(1).map((filter) => filter.split("(")[0]))
    .filter((name) => !(name in FILTERS));
  const misread = pipeline.flatMap((step) => [
    ...(step?.fetch?.body === undefined ? [] : ["a body in the pipeline step fetch"]),
    ...(String(step?.filter).includes("${{") ? ["${{ }} in the pipeline step filter"] : []),
  ]);
  return [...steps.map((name) => `the pipeline step ${name}`), ...filters.map((name) => `the filter ${name}`), ...misread].map(
    (what) => `${what} is not supported`,
  );
}
