// At import, in a cell: loads each file and prints its commands and needs.
// A child process does the loading, so that a file which hangs or exits costs only its own answer.

import { emit } from "../_lib/browse-client";
import { fullName, pathOf, provideModules, registered } from "./opencli-modules";
import { bundle, needs, pipelineProblems } from "./opencli-needs";

const MOST_MS = 20_000;
type Job = { entries: string[]; files: string[] };

async function describe(file: string) {
  await import(pathOf(file));
  const own = registered.filter((each) => each.file === file).map((each) => each.command);
  if (!own.length) return { commands: [] };
  const commands = own.map((command) => ({
    name: fullName(command),
    description: String(command.description ?? ""),
    domain: String(command.domain ?? ""),
    strategy: String(command.strategy),
    browser: Boolean(command.browser),
    start: command.browser && typeof command.navigateBefore === "string" ? command.navigateBefore : "",
    problems: pipelineProblems(command),
    args: command.args.map((argument: any) => ({
      name: String(argument.name),
      type: String(argument.type ?? (typeof argument.default === "boolean" ? "boolean" : "")),
      help: String(argument.help ?? ""),
      required: Boolean(argument.required),
      default: String(argument.default ?? ""),
      choices: (argument.choices ?? []).map(String),
    })),
  }));
  return { commands, needs: needs(await bundle(file)) };
}

async function load({ entries, files }: Job): Promise<void> {
  const [tell, exit] = [process.send!.bind(process), process.exit.bind(process)];
  provideModules(files);
  for (const file of entries) {
    const answer = await describe(file).catch((error) => ({ failure: String((error?.errors?.[0] ?? error)?.message ?? error) }));
    await new Promise((sent) => tell(JSON.stringify(answer), sent));
  }
  exit(0);
}

export async function inspect(job: Job): Promise<void> {
  const answers: unknown[] = [];
  if (process.send) return load({ ...job, entries: job.entries.slice(Number(process.argv.at(-1))) });
  while (answers.length < job.entries.length) {
    const { promise: disconnected, resolve: onDisconnect } = Promise.withResolvers<void>();
    const child = Bun.spawn([process.execPath, "--no-install", pathOf("script.ts"), String(answers.length)], {
      stdio: ["ignore", "ignore", "ignore"],
      onDisconnect,
      ipc(answer) {
        answers.push(JSON.parse(answer));
        patience.refresh();
      },
    });
    const patience = setTimeout(() => child.kill(9), MOST_MS);
    await Promise.all([child.exited, disconnected]);
    clearTimeout(patience);
    if (answers.length < job.entries.length) answers.push({ failure: "it exits or hangs as it is loaded" });
  }
  await emit(answers);
}
