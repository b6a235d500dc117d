"""Running a TypeScript skill: in a Bun that was started ahead of the job, or else in a new one."""

import os
import signal
from typing import Any, NoReturn

from .files import CELL, SKILL, place

LINK = 3
# Bun looks at these only when it starts.
READ_AT_START = (".env", "bunfig.toml", "package.json", "tsconfig.json", "jsconfig.json")
SET_LATER = {"LANG", "LC_ALL", "LC_CTYPE", "TERM", "TZ", "SKILLCELL_NO_BROWSER"}

# It touches what a skill's client does, waits for the job, then looks as if Bun had started on script.ts.
WAITER = f"""
import {{ closeSync, readFileSync, writeSync }} from "node:fs";
class Client {{ private turn: unknown = Promise.withResolvers(); }}
await Promise.allSettled([
  Bun.connect({{ unix: "/dev/null", socket: {{ data() {{}} }} }}),
  fetch("data:,{{}}").then((reply) => reply.json()),
]);
const text = Buffer.concat([Buffer.from("é")]).toString("utf8").replace(/^(\\d+)/im, "");
await Bun.write(Bun.stdout, JSON.stringify([new Client(), text, process.env], null, 2).slice(0, 0));
writeSync({LINK}, ".");

const {{ argv, environment }} = JSON.parse(readFileSync({LINK}, "utf8"));
closeSync({LINK});
process.chdir("{SKILL}");
Object.assign(process.env, environment);
if ("TZ" in environment) Object.defineProperty(process.env, "TZ", {{ enumerable: true }});
for (const name of ["spawn", "spawnSync"]) {{  // By default they pass on the environment that Bun began with.
  const spawn = Bun[name];
  const given = (options) => ({{ ...options, env: options?.env ?? environment }});
  Bun[name] = (first, options) => (Array.isArray(first) ? spawn(first, given(options)) : spawn(given(first)));
}}
Bun.main = "{SKILL}/script.ts";
process.argv.splice(1, Infinity, Bun.main, ...argv);
await import(Bun.main);
"""


def prepare() -> None:
    place("bun/wait.ts", memoryview(WAITER.encode()))


def wait_for_job(environment: dict[str, str]) -> NoReturn:
    os.chdir(f"{CELL}/bun")  # Bun would remember the skill's folder as empty.
    _become_bun(["--no-install", "./wait.ts"], environment)


def can_start_early(job: dict[str, Any]) -> bool:
    return (
        job["language"] == "typescript"
        and not job["test"]
        and job["environment"].keys() <= SET_LATER
        and not any(name.startswith(READ_AT_START) for name in os.listdir(SKILL))
    )


def run(test: bool, argv: list[str], environment: dict[str, str]) -> NoReturn:
    action = ["test", "./script.test.ts"] if test else ["--no-install", "./script.ts"]
    _become_bun([*action, *argv], environment)


def _become_bun(arguments: list[str], environment: dict[str, str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe("bun", ["bun", *arguments], environment)
