// Locators as selectors, which the server's own Playwright resolves.

import { textOnly, unsupported } from "./link";

export type Wording = string | RegExp;

/** A bare quote or `>>` would end the selector's part. The `u` flag allows no escape of them but by number. */
function pattern({ source, flags }: RegExp): string {
  const escaped = (sign: string) => `\\x${sign.charCodeAt(0).toString(16)}`;
  return `/${source.replace(/\\.|["'`]|(?<=>)>/gs, (found) => (found.length > 1 ? found : escaped(found)))}/${flags}`;
}

export const textTest = (text: Wording, exact?: boolean) =>
  text instanceof RegExp ? pattern(text) : JSON.stringify(textOnly(text)) + (exact ? "s" : "i");

export const attributeTest = (text: Wording, exact?: boolean) =>
  text instanceof RegExp ? pattern(text) : `"${textOnly(text).replace(/["\\]/g, "\\$&")}"${exact ? "s" : "i"}`;

export function byRole(role: string, { exact, ...options }: Record<string, any>): string {
  if (!/^[\w-]+$/.test(role)) unsupported(`the role ${role}`);
  const tests = Object.entries(options).map(([name, value]) => {
    if (typeof value === "string" || value instanceof RegExp)
      return `[${name}${typeof value === "string" && !exact ? "*" : ""}=${attributeTest(value, exact)}]`;
    return value === undefined ? "" : `[${name.replace("Hidden", "-hidden")}=${value}]`;
  });
  return `role=${role}${tests.join("")}`;
}
