// `expect`. The server's own Playwright makes each comparison about a page, and Bun's those of plain values.

import { expect as expectValue } from "bun:test";
import { asJson, type Command, milliseconds, session, textOnly } from "./link";
import { Scope } from "./locators";

const STATES = ["Attached", "Visible", "Hidden", "Enabled", "Disabled", "Editable", "Checked", "Focused", "Empty"];
const HAS = ["Text", "Value", "Values", "Attribute", "Class", "Count", "URL", "Title"];
const CHECKS: Record<string, string> = {
  ...Object.fromEntries(STATES.map((name) => [`toBe${name}`, name.toLowerCase()])),
  ...Object.fromEntries(HAS.map((name) => [`toHave${name}`, name.toLowerCase()])),
  toContainText: "contains",
  toMatchAriaSnapshot: "aria",
};

/** The lines of a template literal are indented as the code around it is. */
function unindented(text: string): string {
  const lines = text.split("\n").filter((line) => line.trim());
  const indent = Math.min(...lines.map((line) => line.length - line.trimStart().length));
  return lines.map((line) => line.slice(indent)).join("\n");
}

async function expectOnPage(subject: Scope, check: string, negated: boolean, args: any[]) {
  const { page, selector } = subject;
  const { timeout = 5000, ignoreCase, useInnerText } = args.at(-1)?.constructor === Object ? args.pop() : ({} as any);
  const command: Command = ["expect", check, selector || undefined, "--timeout", milliseconds(timeout)];
  if (check === "attribute") command.push("--name", textOnly(args.shift()));
  if (check === "attribute" && !args.length) args.push(/(?:)/);
  for (const value of args) {
    const spelled = check === "aria" ? unindented(value) : check === "url" && typeof value === "string" && page.fullUrl(value);
    command.push("--value", asJson(spelled || value));
  }
  const flags = { "--not": negated, "--ignore-case": ignoreCase, "--inner-text": useInnerText };
  command.push(...Object.entries(flags).flatMap(([flag, isOn]) => (isOn ? [flag] : [])));
  const mustExist = (check === "hidden" || ["[0]", "[[]]"].includes(asJson(args))) === negated;
  await page.perform([command], subject.entering(milliseconds(timeout), mustExist));
  session.output.assertions++;
}

export function assertionsOn(subject: unknown, negated = false): object {
  const matcher = (name: string, ...args: unknown[]) => {
    if (name in CHECKS !== subject instanceof Scope) throw new Error(`${name} cannot be used on that value`);
    if (subject instanceof Scope) return expectOnPage(subject, CHECKS[name], negated, args);
    const assertions: any = negated ? expectValue(subject).not : expectValue(subject);
    assertions[name](...args);
    session.output.assertions++;
  };
  return new Proxy({}, {
    has: () => true,
    get(_, name: string) {
      if (name === "kind") return "Assertions";
      if (name === "not") return assertionsOn(subject, !negated);
      return /^to[A-Z]/.test(name) ? (...args: unknown[]) => matcher(name, ...args) : undefined;
    },
  });
}
