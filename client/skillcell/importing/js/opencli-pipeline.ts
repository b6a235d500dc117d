// OpenCLI's `pipeline` form: steps that each make new data from the last, with `${{ … }}` templates.

import { unsupported } from "./run";

type Scope = { args: any; data?: any; root?: any; item?: any; index?: number };
type Step = (given: any, scope: Scope, page: any) => unknown;

const onText = (change: (text: string, given: string) => unknown) => (value: any, given: string) =>
  typeof value === "string" ? change(value, given) : value;
const onList = (change: (list: any[], given: string) => unknown) => (value: any, given: string) =>
  Array.isArray(value) ? change(value, given) : value;

export const FILTERS: Record<string, (value: any, given: string) => unknown> = {
  default: (value, given) => ((value ?? "") !== "" ? value : /^(0|-?[1-9]\d*)$/.test(given) ? Number(given) : given),
  json: (value) => JSON.stringify(value ?? null),
  length: (value) => (typeof value === "string" || Array.isArray(value) ? value.length : value),
  keys: (value) => (value instanceof Object ? Object.keys(value) : value),
  join: onList((list, given) => list.join(given || ", ")),
  first: onList((list) => list[0]),
  last: onList((list) => list.at(-1)),
  upper: onText((text) => text.toUpperCase()),
  lower: onText((text) => text.toLowerCase()),
  trim: onText((text) => text.trim()),
  urlencode: onText(encodeURIComponent),
  urldecode: onText(decodeURIComponent),
  truncate: onText((text, given) => {
    const most = parseInt(given) || 50;
    return text.length > most ? `${text.slice(0, most)}...` : text;
  }),
};

export const splitFilters = (expression: string) => expression.split(/(?<!\|)\|(?!\|)/).map((part) => part.trim());

const follow = (start: any, path: string[]) =>
  path.reduce((value, key) => (value instanceof Object && (!Array.isArray(value) || /^\d+$/.test(key)) ? value[key] : null), start);

/** A path, in which a bare name is a field of the item, or else JavaScript. What throws is undefined. */
function valueOf(expression: string, given: Scope): any {
  const [first, ...filters] = splitFilters(expression);
  const scope = { data: undefined, root: undefined, ...given, item: given.item ?? {}, index: given.index ?? 0 };
  const path = first.split(".");
  let value = /^\d/.test(first) ? null : follow(Object.hasOwn(scope, path[0]) ? scope : scope.item, path);
  try {
    value ??= new Function(...Object.keys(scope), `return (${first})`)(...Object.values(scope));
  } catch {
    value = undefined;
  }
  for (const filter of filters) {
    const [, name = filter, words = ""] = /^(\w+)(?:\((.+)\))?$/.exec(filter) ?? [];
    value = (FILTERS[name] ?? unsupported(`The filter ${name}`))(value, words.replace(/^["']|["']$/g, ""));
  }
  return value;
}

/** Within any kind of quotes, the escapes spell the same text. Outside them they are a syntax error. */
function inCode(text: string, expression: string): string {
  const isJson = splitFilters(expression).at(-1) === "json" || /^\s*JSON\.stringify\(/.test(expression);
  return isJson ? text : text.replace(/[^\w.-]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** A template that is one expression keeps that value's type. */
function fill(template: any, scope: Scope, spell = (text: string, _expression: string) => text): any {
  if (typeof template !== "string") return template;
  const only = /^\$\{\{((?:(?!\$\{\{)[^])*)\}\}$/.exec(template.trim());
  if (only) return valueOf(only[1], scope);
  return template.replace(/\$\{\{(.*?)\}\}/g, (_, expression) => spell(String(valueOf(expression, scope)), expression));
}

function amount(step: string, template: unknown, scope: Scope): number {
  const value = fill(template, scope);
  if (!(Number(String(value).trim() || NaN) >= 0)) throw new Error(`The ${step} must be a number, 0 or more, and is ${JSON.stringify(value)}`);
  return Number(value);
}

const fillEach = (templates: object = {}, scope: Scope) =>
  Object.fromEntries(Object.entries(templates).map(([name, template]) => [name, String(fill(template, scope))]));

const select = (path: any, scope: Scope) =>
  scope.data instanceof Object ? follow(scope.data, String(fill(path, scope)).split(".")) : scope.data;

const keepingData = (act: Step): Step => async (given, scope, page) => (await act(given, scope, page), scope.data);

const entering = (method: string) =>
  keepingData(async ({ ref, text = "", submit }, scope, page) => {
    await page[method](String(fill(ref, scope)), String(fill(text, scope)));
    if (submit) await page.pressKey("Enter");
  });

export const STEPS: Record<string, Step> = {
  select,
  navigate: keepingData((given, scope, page) => page.goto(String(fill(given.url ?? given, scope)), given.url ? given : {})),
  click: keepingData((given, scope, page) => page.click(String(fill(given, scope)))),
  press: keepingData((given, scope, page) => page.pressKey(String(fill(given, scope)))),
  type: entering("typeText"),
  fill: entering("fillText"),
  wait: keepingData((given, scope, page) =>
    page.wait(
      given.text || given.selector
        ? { timeout: given.timeout, ...fillEach(given.text ? { text: given.text } : { selector: given.selector }, scope) }
        : amount("wait", given.time ?? given, scope),
    ),
  ),
  async evaluate(given, scope, page) {
    const value = await page.evaluate(String(fill(given, scope, inCode)));
    try {
      return typeof value === "string" && /^\s*[[{]/.test(value) ? JSON.parse(value) : value;
    } catch {
      return value;
    }
  },
  // One failed request fails the step. OpenCLI goes on with an empty row, which would be a partial result.
  async fetch(given, scope, page) {
    const { url, method = "GET", params, headers } = typeof given === "string" ? ({ url: given } as any) : given;
    const query = String(new URLSearchParams(fillEach(params, scope)));
    const options = { method: method.toUpperCase(), headers: fillEach(headers, scope) };
    const one = async (own: Scope) => {
      const base = String(fill(url, own));
      const address = query ? `${base}${base.includes("?") ? "&" : "?"}${query}` : base;
      if (page) return page.fetchJson(address, options);
      const response = await fetch(address, options);
      if (!response.ok) throw new Error(`HTTP ${response.status} from ${address}`);
      return response.json();
    };
    const isForEach = Array.isArray(scope.data) && url.includes("item");
    return isForEach ? Promise.all(scope.data.map((item: any, index: number) => one({ ...scope, item, index }))) : one(scope);
  },
  map({ select: path, ...fields }, scope) {
    const data = path === undefined ? scope.data : select(path, scope);
    if (!(data instanceof Object)) return data;
    const items = Array.isArray(data) ? data : Array.isArray(data.data) ? data.data : [data];
    if (items[0] === data && data.error) throw new Error(`The site answered with an error: ${JSON.stringify(data.error)}`);
    return items.map((item: any, index: number) => {
      const own = { args: scope.args, data, root: scope.data, item, index };
      return Object.fromEntries(Object.entries(fields).map(([name, template]) => [name, fill(template, own)]));
    });
  },
  filter: (given, { args, data }) =>
    Array.isArray(data) ? data.filter((item, index) => valueOf(String(given), { args, item, index })) : data,
  sort(given, { data }) {
    const key = (row: any) => String(row?.[given.by ?? given] ?? "");
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    const sign = given.order === "desc" ? -1 : 1;
    return Array.isArray(data) ? data.toSorted((a, b) => sign * compare(key(a), key(b))) : data;
  },
  limit: (given, scope) => (Array.isArray(scope.data) ? scope.data.slice(0, amount("limit", given, scope)) : scope.data),
};

export async function runPipeline(pipeline: object[], args: object, page: unknown): Promise<unknown> {
  let data: unknown = null;
  for (const [name, given] of pipeline.flatMap((step) => Object.entries(step ?? {}))) {
    data = await (STEPS[name] ?? unsupported(`The pipeline step ${name}`))(given, { args, data }, page);
  }
  return data;
}
