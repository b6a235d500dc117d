// Waiting for a pop-up or a download. One that came before the wait began does not count.

import { existsSync, mkdtempSync, renameSync } from "node:fs";
import { resolve } from "node:path";
import { outputPath } from "../_lib/browse-client";
import { inTurn, milliseconds, send, session, TimeoutError, unsupported } from "./link";

const POLL_MS = 100;

/** Only the pauses count as time, since an action in between may wait for a person. */
async function awaitEvent<T>(event: string, timeout: number, poll: () => Promise<T | undefined>): Promise<T> {
  for (let waited = 0; ; waited += POLL_MS) {
    const value = await inTurn(poll);
    if (value) return value;
    if (waited >= milliseconds(timeout)) throw new TimeoutError(`No ${event} came in ${timeout / 1000} s`);
    await Bun.sleep(POLL_MS);
  }
}

const openTabs = async () => [...(await send(["tabs"])).matchAll(/^[→ ]*\[(\d+)\] /gm)].map(([, id]) => Number(id));

export async function nextTab(timeout: number, opener?: number): Promise<number> {
  const actions = session.actedOn.length;
  const before = await inTurn(openTabs);
  return awaitEvent("pop-up", timeout, async () => {
    if (opener && session.actedOn.slice(actions).some((tab) => tab !== opener))
      unsupported("waiting for a pop-up of one page while acting on another");
    return (await openTabs()).find((tab) => !before.includes(tab));
  });
}

export async function nextDownload(timeout: number, tab: number) {
  const arrival = `${mkdtempSync("/tmp/.download-")}/download`;
  const take = async () => JSON.parse(await send(["save-download", arrival, "--poll"]));
  await inTurn(async () => {
    while (await take());
  });
  return awaitEvent("download", timeout, async () => {
    for (let found; (found = await take()); )
      if ((found.tabId ?? tab) === tab) return keptDownload(arrival, found.name, found.url);
  });
}

/** It is kept in $SKILLCELL_OUT, because codegen's scripts save nothing themselves. */
function keptDownload(arrival: string, name: string, url: string) {
  const safe = [...name.replace(/[\x00-\x1f\x7f/\\:]|^\./g, "_")].slice(-60).join("") || "download";
  let kept = safe;
  for (let number = 2; existsSync(outputPath(kept)); number++) kept = `${number}-${safe}`;
  const path = outputPath(kept);
  renameSync(arrival, path);
  session.output.downloads.push(kept);
  return {
    kind: "Download",
    suggestedFilename: () => name,
    url: () => url,
    path: async () => path,
    failure: async () => null, // A download that broke off has already failed the wait.
    async saveAs(copy: string) {
      if (resolve(copy) !== path) await Bun.write(copy, await Bun.file(path).bytes());
    },
  };
}
