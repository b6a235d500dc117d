// Runs a bb-sites adapter: one function, in a page of its site.

import { InPage } from "./in-page";
import { type Facts, finish, givenArguments, startPage, stop } from "./run";

export const run = (facts: Facts) =>
  finish(async () => {
    const given = givenArguments(facts);
    const text = await Bun.file(`${import.meta.dir}/../${facts.file}`).text();
    // Its lines keep their numbers.
    const code = text.replace(/\/\*\s*@meta[^]*?\*\//, (meta) => meta.replace(/[^\n]/g, "")).trimEnd().replace(/;$/, "");
    const page = new InPage(facts, facts.file);
    await page.open(startPage(facts, given)!);
    const result = await page.checked(() => page.call(`${code}\n`, given));
    if (result == null) stop("The adapter returned nothing");
    const rows = [result].flat();
    if (rows.length && rows.every((row) => row?.error)) {
      const { error, hint } = rows[0];
      const cause = typeof error === "string" ? error : JSON.stringify(error);
      stop(`${cause}${hint ? ` (${hint})` : ""}\nIf it needs your sign-in, run it with --profile`);
    }
    return result;
  });
