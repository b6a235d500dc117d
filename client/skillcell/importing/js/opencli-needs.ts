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
/** The code in a string or a template runs in the page. */
const withoutTexts = (code: string) => code.replace(/(["'])(?:\\.|(?!\1)[^\\\n])*\1|`(?:[^`\\]|\\[^])*`/g, (_, quote = "`") => quote + quote);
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

const LOADS = String.raw`\(?(?:await import|\w*require|process\.getBuiltinModule)\("([^"]+)"\)\)?`;
const WHOLE = "*";
const keysOf = (pattern: string) => all(pattern, /(?:^|,)\s*(\w+)/g);

/** The names that are taken from a module, given each place where the code has all of it. */
function takenFrom(code: string, whole: string, depth = 0): string[] {
  const uses = new RegExp(String.raw`(?:(?:\{([^{}]*)\}|(?<![\w$.])([\w$]+)) = )?(?<![\w$."/-])${whole}(?![\w$:"])(?:\.default\b|\.promises\b)*(?:\??\.(\w+)|\["(\w+)"\]|( = ))?`, "g");
  return [...code.matchAll(uses)].flatMap(([, pattern, alias, dotted, quoted, isAssigned]) =>
    isAssigned ? []
    : (dotted ?? quoted) ? [dotted ?? quoted]
    : pattern ? keysOf(pattern)
    : alias && depth < 3 ? takenFrom(code, escaped(alias), depth + 1) : [WHOLE],
  );
}

/** Each use of another module, as the module and the name used. */
function moduleUses(code: string): [string, string][] {
  const body = code.replace(/^import\b[^;]*;$/gm, "");
  const named = namedImports(code).filter(({ local }) => new RegExp(`(?<![\\w$.])${escaped(local)}\\b`).test(body));
  const imported = [...code.matchAll(/^import (?:\* as )?([\w$]+)(?:, \{[^}]*\})? from "([^"]+)"/gm)];
  const loaded = [...body.matchAll(new RegExp(LOADS, "g"))];
  const wholes = [
    ...imported.flatMap(([, local, from]) => takenFrom(body, escaped(local)).map((name) => ({ from, name }))),
    ...loaded.flatMap(([call, from]) => takenFrom(body.replaceAll(call, "LOADED"), "LOADED").map((name) => ({ from, name }))),
    ...all(body, /(?<!await )\bimport\("([^"]+)"\)/g).map((from) => ({ from, name: WHOLE })),
  ];
  return [...named, ...wholes].map(({ from, name }) => [from.replace(/^node:/, "").replace(/^fs\/promises$/, "fs"), name]);
}

export function needs(code: string) {
  const problems: string[] = [];
  if (/(?<![\w$.])import\((?!"[^"]*"[,)])/.test(withoutTexts(code))) problems.push("import() of a computed name is not supported");
  for (const [from, name] of moduleUses(code)) {
    if (name === WHOLE) {
      // What is taken from it cannot be told. Node's calls are refused as they are made, but a missing name is just undefined.
      if (from.startsWith(PACKAGE) ? from !== `${PACKAGE}errors` : !HARMLESS_MODULES.test(from) && !(from in HARMLESS_CALLS)) {
        problems.push(`${from} ${WHY[from] ?? "is not supported as a whole"}`);
      }
    } else if (from.startsWith(PACKAGE)) {
      if (!(name in (MODULES[from.slice(PACKAGE.length)] ?? {}))) problems.push(`OpenCLI's ${name} is not supported`);
    } else if (!HARMLESS_MODULES.test(from) && !HARMLESS_CALLS[from]?.test(name)) {
      problems.push(`${from}.${name} ${WHY[from] ?? "is not supported"}`);
    }
  }
  for (const name of all(code, /\b(Bun\.(?:spawn|spawnSync|write|\$)|process\.stdin|process\.env\.HOME|new WebSocket)(?![\w$])/g)) {
    problems.push(`${name} is not supported`);
  }
  if (/\bhtmlToMarkdown\d*\([^()]*,/.test(code)) problems.push("htmlToMarkdown with rules of its own is not supported");
  const cookies = code.includes(".getCookies")
    ? all(code, /(?:\b(?:c|cookie\d*)\.name === |\b(?:names|cookieNames)\d*\.has\(|\bcookieMap\d*\[)"([\w.-]+)"/g)
    : [];
  return {
    problems,
    page_calls: PAGE_CALLS,
    cookies,
    fetches: /CELL_FETCH|from "(node:)?https"/.test(code),
    asks_address: /\blocation\.(href|pathname)\b|\.getCurrentUrl\b/.test(code),
    saves: /\b(writeFile|appendFile|createWriteStream)(Sync)?\d*\(/.test(code),
    posts: /\bmethod\b["']?\s*[:=](?!\s*["'](GET|HEAD)["'])/i.test(code),
    variables: all(code, /\bprocess\.env\.(\w+)/g).filter((name) => !/^(OPENCLI_|NODE_|VITEST)/.test(name)),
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
