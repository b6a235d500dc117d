// What the script holds: our objects, behind the table of what is supported.

import table from "./api.json";
import { session, unsupported } from "./link";
import { placeInSource } from "./source-process";

const API: Record<string, Record<string, string[]>> = table;
const NOT_THE_API = ["then", "toJSON", "constructor", "toString", "valueOf"];
const [proxies, targets] = [new WeakMap<object, any>(), new WeakMap<object, any>()];
/** Where in the source each failed call stands. */
export const places = new WeakMap<object, string | undefined>();

const plain = (name: string) => name.replaceAll("_", "").toLowerCase();
const isOptions = (value: any) => value?.constructor === Object && !targets.has(value);

function unwrapped(value: any): any {
  if (!isOptions(value)) return targets.get(value) ?? value;
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, targets.get(one as object) ?? one]));
}

function call(target: any, name: string, args: unknown[]): unknown {
  const place = (session.place = placeInSource());
  const members = API[target.kind];
  const options =
    members[plain(name)] ?? members[`${plain(name)}:${args[0]}`] ?? unsupported(`${name}(${String(args[0])})`);
  for (const option of isOptions(args.at(-1)) && options[0] !== "*" ? Object.keys(args.at(-1)!) : [])
    if (!options.includes(plain(option))) unsupported(`the option ${option} of ${name}`);
  const result = target[name](...args.map(unwrapped));
  if (!(result instanceof Promise)) return shown(result);
  return result.then(shown, (error) => {
    places.set(error, place);
    session.output.caught.push(error.message);
    throw error;
  });
}

export function shown(value: any): any {
  if (Array.isArray(value)) return value.map(shown);
  if (!(value?.kind in API)) return value;
  if (proxies.has(value)) return proxies.get(value);
  const proxy = new Proxy(typeof value.run === "function" ? () => {} : {}, {
    apply: (_, __, args) => shown(value.run(...args.map((one) => targets.get(one) ?? one))),
    get(_, name) {
      if (typeof name === "symbol" || NOT_THE_API.includes(name)) return ({} as any)[name];
      if (!(name in value && Object.keys(API[value.kind]).some((key) => key.split(":")[0] === plain(name)))) {
        unsupported(`${value.kind.toLowerCase()}.${name}`);
      }
      return typeof value[name] === "function" ? (...args: unknown[]) => call(value, name, args) : shown(value[name]);
    },
  });
  proxies.set(value, proxy);
  targets.set(proxy, value);
  return proxy;
}
