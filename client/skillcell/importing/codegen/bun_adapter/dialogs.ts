// Handlers of dialogs. The server must know its answer before a dialog opens.
// So the answer is read from the handler's code. The handler runs afterwards, and must then give that answer.

import { shown } from "./facade";
import { type Command, giveUp, inTurn, send } from "./link";

const ENTRY = /^\[[\dT:.Z-]+\] \[(\w+)\] "(.*?)" → (accepted|dismissed)(?: "(.*?)")?(?=\n\[\d{4}-|(?!.))/gms;
const ACCEPTS = /\.accept\(\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')?/;

export type Handler = (dialog: any) => unknown;
let handlers: { tab: number; handler: Handler; once: boolean }[] = [];
let answer = "";

function plannedAnswer(handler?: Handler): Command {
  const code = String(handler);
  const found = ACCEPTS.exec(code);
  if (!found || code.includes(".dismiss(")) return ["dialog-dismiss"];
  return ["dialog-accept", found[1] && (0, eval)(found[1])];
}

export function addHandler(tab: number, handler: Handler, once: boolean): void {
  inTurn(async () => {
    await send(["dialog", "--clear"]);
    handlers.push({ tab, handler, once });
  });
}

/** With no handler, Playwright dismisses. */
export async function prepareDialogs(tab: number): Promise<void> {
  const planned = plannedAnswer(handlers.find((one) => one.tab === tab)?.handler);
  if (JSON.stringify(planned) !== answer) await send(planned);
  answer = JSON.stringify(planned);
}

export async function deliverDialogs(tab: number): Promise<void> {
  const entries = handlers.length ? [...(await send(["dialog"])).matchAll(ENTRY)] : [];
  if (entries.length) await send(["dialog", "--clear"]);
  for (const [, type, message, outcome, text = ""] of entries) {
    const mine = handlers.filter((one) => one.tab === tab);
    handlers = handlers.filter((one) => one.tab !== tab || !one.once);
    const confirm = async (wanted: string, wantedText = "") => {
      if (wanted !== outcome || (type === "prompt" && wantedText !== text))
        giveUp("A dialog got another answer than its handler's, which must always be the same");
    };
    const dialog = {
      kind: "Dialog",
      type: () => type,
      message: () => message,
      accept: (promptText?: string) => confirm("accepted", promptText),
      dismiss: () => confirm("dismissed"),
    };
    if (!mine.length && type !== "beforeunload") await dialog.dismiss();
    for (const { handler } of mine) handler(shown(dialog));
  }
}
