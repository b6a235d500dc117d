// Speaks gstack's wire protocol through fetch, and leaves every reply as it came.

import { env } from "node:process";

export async function send(command: string, ...args: string[]): Promise<string> {
  const response = await fetch(`http://127.0.0.1:${env.GSTACK_PORT}/command`, {
    method: "POST",
    headers: { Authorization: `Bearer ${env.GSTACK_SKILL_TOKEN}`, "Content-Type": "application/json" },
    body: JSON.stringify({ command, args }),
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok) throw new Error(`${response.status} ${(await response.json()).error}`);
  return response.text();
}
