// Runs each imported skill beside it as far as the source's first request or page call.
// A source checks its arguments first, so each guess at them gets a process of its own.

import { writeSync } from "node:fs";
import jobs from "./jobs.json";

const MOST_ATTEMPTS = 25;
// Put around an in-page source, to learn whether its own code looked at the page.
const WATCH = "with (new Proxy({}, { has: (_, name) => void (/^(document|window|location|localStorage)$/.test(name) && (window.wasRead = true)) })) ";
type Job = { folder: string; start: string; inPage: boolean; guesses: Record<string, string[]>; required: string[] };
type Verdict = { call?: string; cause?: string };

function end(verdict: Verdict): never {
  writeSync(1, JSON.stringify(verdict));
  return process.exit(0);
}

async function attempt(job: Job): Promise<void> {
  const { browse } = await import(`./${job.folder}/_lib/browse-client`);
  const send = browse.command.bind(browse);
  const unsent: string[] = [];
  let page = "";
  Bun.sleep = async () => {};
  browse.command = async (name: string, ...words: string[]) => {
    if (name === "wait") return ""; // A blank page has nothing to wait for.
    if (name === "network") return send(name, ...words); // The adapter's own check.
    if (name === "url") return page || "about:blank";
    // The adapter's own first page. It is opened only if the source goes on to use it.
    if (name === "goto" && words[0] === job.start && !page) return unsent.push((page = words[0])), "";
    const isRequest = ["goto", "newtab", "fetch"].includes(name) && /^https?:/.test(words[0]);
    try {
      if (!isRequest && unsent.length) await send("goto", unsent.pop());
      if (!job.inPage) {
        if (!isRequest && !page) end({ cause: `its first call, ${name}, is on no page` });
        await send(name, ...words);
        end({ call: name });
      }
      const reply = await send(name, words[0].replace('})("(', `})("${WATCH}(`));
      // The adapter has yet to accept the hosts of the requests.
      const call = JSON.parse(reply).requests.length ? "request in the page" : (await send("js", "window.wasRead")) && "read of the page";
      process.on("exit", () => call && writeSync(2, `\nREACHED ${call}`));
      return reply;
    } catch (error: any) {
      // Only a request that passed the rules on hosts is looked up in the recording.
      return isRequest && error.reason === "NOT_IN_RECORDING" ? end({ call: name }) : end({ cause: error.message });
    }
  };
  await import(`./${job.folder}/script`);
}

function search({ guesses, required, inPage, start }: Job, place: number): Verdict {
  const chosen = new Map(required.map((name) => [name, 0]));
  const env = { ...process.env };
  let cause = "";
  for (let turn = 0; turn < (inPage ? 3 : MOST_ATTEMPTS); turn++) {
    const words = [...chosen].flatMap(([name, index]) => ["--arg", `${name}=${guesses[name][index]}`]);
    const child = Bun.spawnSync([process.execPath, "--no-install", import.meta.path, "attempt", String(place), ...words], { env, timeout: 40_000 });
    const [printed, said] = [String(child.stdout), String(child.stderr).trim()];
    const call = /REACHED (.*)$/.exec(said)?.[1];
    if (call && !said.includes("not among its sites")) return { call };
    if (/^\{"(call|cause)"/.test(printed)) return JSON.parse(printed);
    if (child.signalCode) return { cause: "it makes no call in 40 s" };
    cause = child.success ? "it ends with no call" : said.split("\n")[0];
    // A user would give these in variables.env.
    const unset = (cause.match(/\b[A-Z]+(_[A-Z]+)+\b/g) ?? []).filter((name) => !(name in env));
    for (const name of unset) env[name] = name.endsWith("URL") ? new URL(start).origin : "test";
    if (unset.length) continue;
    const examples = [...cause.matchAll(/(?:like|e\.g\.|must be|topics:) "?([^\s",()]*[^\s",().])/g)].map((match) => match[1]);
    for (const [name, index] of chosen) guesses[name].splice(index + 1, 0, ...examples.filter((each) => !guesses[name].includes(each)));
    const isNamed = (name: string) => cause.toLowerCase().replace(/[ _-]/g, "").includes(name.toLowerCase().replace(/[_-]/g, ""));
    const unused = Object.keys(guesses).filter((name) => !chosen.has(name));
    const lacking = unused.find((name) => cause.includes(`--${name}`)) ?? unused.find(isNamed);
    const left = [...chosen].filter(([name, index]) => index + 1 < guesses[name].length);
    const quoted = left.filter(([name, index]) => cause.includes(guesses[name][index]));
    const blamed = [quoted.filter(([name]) => isNamed(name)), left.filter(([name]) => isNamed(name)), quoted].find((some) => some.length);
    if (lacking && (!blamed || cause.includes(`--${lacking}`))) chosen.set(lacking, 0);
    else if (!left.length) break;
    else for (const [name, index] of blamed ?? left) chosen.set(name, index + 1);
  }
  return { cause };
}

if (process.argv[2] === "attempt") await attempt(jobs[Number(process.argv[3])]);
else console.log(JSON.stringify(jobs.map(search)));
