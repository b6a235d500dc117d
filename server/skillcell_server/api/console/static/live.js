// The browser of a sign-in or a handoff: its pictures come in, and the mouse and keyboard go out.

import { get, newestLines } from "./api.js";
import { answerButton, question, showTimeLeft } from "./approvals.js";
import { fill, h, renderer } from "./dom.js";
import { inputQueue, relayKeyboard, relayPointer } from "./input.js";
import { address, back, empty, explain, heading } from "./widgets.js";
import { t } from "./words.js";

function remoteBrowser(id) {
  const path = `approvals/${id}/view`;
  const send = inputQueue(path);
  const screen = h("img", { width: 1280, height: 720, alt: t("The page"), draggable: "false" });
  const keyboard = h("input.keyboard", {
    "aria-label": t("Type into the page. Esc leaves it."),
    autocomplete: "off",
    autocapitalize: "off",
    autocorrect: "off",
    spellcheck: "false",
  });
  const stage = h("div.stage", keyboard, screen);
  const where = h("div.location", t("Connecting…"));
  const showAddress = renderer(where, (shown) => (shown.url ? address(shown.url) : shown.problem));
  const step = (symbol, label, history) =>
    h(
      "button.quiet",
      { type: "button", title: label, "aria-label": label, onclick: () => send({ history }) },
      symbol,
    );
  const zoom = h(
    "button.quiet",
    {
      type: "button",
      "aria-pressed": "false",
      onclick() {
        zoom.setAttribute("aria-pressed", stage.classList.toggle("actual-size"));
      },
    },
    t("Actual size"),
  );
  relayPointer(screen, keyboard, send);
  relayKeyboard(keyboard, send);

  const closing = new AbortController();
  let watching = false;
  async function watch() {
    if (watching) return;
    watching = true;
    try {
      for await (const frame of newestLines(path, closing.signal)) {
        const jpeg = Uint8Array.from(atob(frame.image), (byte) => byte.charCodeAt(0));
        const src = URL.createObjectURL(new Blob([jpeg], { type: "image/jpeg" }));
        Object.assign(screen, { src, width: frame.width, height: frame.height });
        await screen.decode().finally(() => URL.revokeObjectURL(src));
        showAddress({ url: frame.url });
      }
    } catch (error) {
      showAddress({ problem: explain(error) });
    }
    watching = false;
  }

  const element = h(
    "div.panel.browser",
    h(
      "div.toolbar",
      step("←", t("Back"), "HISTORY_STEP_BACK"),
      step("→", t("Forward"), "HISTORY_STEP_FORWARD"),
      step("↻", t("Reload"), "HISTORY_STEP_RELOAD"),
      where,
      zoom,
    ),
    stage,
  );
  return { element, watch, close: () => closing.abort() };
}

function ending({ kind, state, answered_by }) {
  if (kind === "handoff")
    return state === "approved"
      ? empty(t("Thank you"), t("The command that asked goes on. You can close this tab."))
      : empty(t("This handoff has stopped"), t("The command that asked says why."));
  if (state === "denied") return empty(t("You gave up on this sign-in"), t("Nothing was saved."));
  if (state !== "approved")
    return empty(t("This sign-in has stopped"), t("The command that asked says why."));
  // With nobody's name on the answer, it was the server that saw the sign-in work.
  return answered_by
    ? empty(t("Thank you"), t("The sign-in is checked and saved. If it did not work, the page comes back."))
    : empty(t("You are signed in"), t("The command that asked goes on. You can close this tab."));
}

export function liveView(id) {
  const body = h("div");
  const left = h("span.left");
  let browser = null;
  let over = null;

  async function update({ waiting, now }) {
    const asked = waiting.find((other) => other.id === id);
    if (asked && !["sign_in", "handoff"].includes(asked.kind)) return location.replace("#approvals");
    if (asked) {
      if (!browser) start(asked);
      showTimeLeft(left, asked, now);
      browser.watch();
      return;
    }
    if (!over) {
      browser?.close();
      over = await get(`approvals/${id}`);
      fill(body, ending(over));
    }
    // When the check still finds it signed out, the same run asks again.
    const again = waiting.find((other) => other.kind === "sign_in" && other.owner_id === over.owner_id);
    if (again) location.replace(`#request/${again.id}`);
  }

  function start(asked) {
    const isHandoff = asked.kind === "handoff";
    browser = remoteBrowser(id);
    fill(
      body,
      h(
        "div.heading-row",
        heading(
          question(asked),
          isHandoff
            ? t("What you do here reaches the site with no question. The skill goes on from where you leave it.")
            : t("Click the page and type. Esc gives the keyboard back. The skill sees none of this."),
        ),
        h(
          "div.buttons",
          left,
          answerButton("button.primary", isHandoff ? t("Done, go on") : t("I have signed in"), id, "approve"),
          answerButton("button.danger", t("Give up"), id, "deny"),
        ),
      ),
      browser.element,
      asked.causes.map((cause) => h("p.aside.more", t("Signed out: {cause}", { cause }))),
    );
  }
  return {
    element: h("div", back("#approvals", t("Approvals")), body),
    update,
    close: () => browser?.close(),
  };
}
