// Runs one OpenCLI command.

import { checkResult } from "./cookies";
import { provideHttp } from "./http";
import { InPage } from "./in-page";
import { type Command, fullName, pathOf, provideModules, registered } from "./opencli-modules";
import { makePage } from "./opencli-page";
import { runPipeline } from "./opencli-pipeline";
import { loadVariables, withOwnFiles } from "./own-files";
import { type Facts, finish, givenArguments, startPage, stop, unsupported } from "./run";
import { refuseLocalCalls } from "./source-process";

function typedArguments(command: Command, given: Record<string, string>) {
  const values: Record<string, unknown> = {};
  for (const { name, type, required, choices, default: otherwise } of command.args) {
    const text = given[name];
    const isNumber = ["int", "integer", "number", "float"].includes(type);
    const isSwitch = ["bool", "boolean"].includes(type) || (!type && typeof otherwise === "boolean");
    const value = text === undefined ? otherwise : isNumber ? Number(text) : isSwitch ? text === "true" : text;
    if (isNumber && Math.abs(value) > Number.MAX_SAFE_INTEGER && text !== undefined) {
      stop(`The argument ${name} has more digits than the source can keep`);
    }
    if (required && (value ?? "") === "") stop(`The argument ${name} cannot be empty`);
    if (text !== undefined && choices?.length && !choices.map(String).includes(String(value))) {
      stop(`The argument ${name} must be one of: ${choices.join(", ")}`);
    }
    if (value !== undefined) values[name] = value;
  }
  // How a command tells a value that was given from a default.
  const origins = Object.keys(values).map((name) => [name, name in given ? "cli" : "default"]);
  return Object.defineProperty(values, "__opencliOptionSources", { value: Object.fromEntries(origins) });
}

/** A field `error` is data only where the command lists it as a column, beside others. */
function isError(row: any, columns: string[] = []): boolean {
  if (!row?.error) return false;
  return !columns.includes("error") || Object.keys(row).every((key) => ["error", "hint", "message"].includes(key));
}

export const run = (facts: Facts) =>
  finish(async () => {
    const given = givenArguments(facts);
    refuseLocalCalls(unsupported);
    provideHttp();
    loadVariables();
    provideModules(facts.files);
    await import(pathOf(facts.file));
    const command = registered.findLast((each) => fullName(each.command) === facts.command)?.command;
    if (!command) return stop(`${facts.file} no longer defines ${facts.command}`);
    const args = typedArguments(command, given);
    const inPage = new InPage(facts);
    const page = command.browser ? makePage(facts, inPage) : null;
    const work = async () => {
      command.validateArgs?.(args);
      const start = startPage(facts, given);
      if (start) await inPage.open(start);
      return command.func ? command.func(...(page ? [page] : []), args, false) : runPipeline(command.pipeline, args, page);
    };
    const result = await inPage.checked(() => withOwnFiles(given, work));
    checkResult(result);
    if (result == null && command.access !== "write") stop("The command returned nothing");
    const rows = [result].flat();
    if (rows.length && rows.every((row) => isError(row, command.columns))) {
      stop(`The command returned an error: ${JSON.stringify(result)}`);
    }
    // OpenCLI's commands that act give a row for each thing that they tried.
    if (command.access === "write" && rows.some((row) => /^(failed|error)$/i.test(row?.status))) {
      stop(`The command failed: ${JSON.stringify(result)}`);
    }
    return result;
  });
