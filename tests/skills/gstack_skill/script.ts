import { send } from "./_lib/browse-client";

export function items(html: string): string[] {
  return [...html.matchAll(/<li>(.*?)<\/li>/g)].map((match) => match[1]);
}

if (import.meta.main) {
  const argv = process.argv.slice(2);
  const given = Object.fromEntries(argv.filter((word) => word !== "--arg").map((pair) => pair.split("=")));
  const arrived = await send("goto", given.origin);
  await send("fill", "#q", given.q);
  await send("click", /@e\d+(?= \[button\] "Find")/.exec(await send("snapshot", "-i"))![0]);
  await send("wait", "ul");
  const html = await send("html");
  const js = await send("js", "1").catch((error) => error.message.slice(0, 3));
  process.stdout.write(JSON.stringify({ argv, arrived, envelope: html.split("\n")[0], items: items(html), js }));
}
