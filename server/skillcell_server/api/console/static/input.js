// Turns this page's mouse and keyboard events into the live view's input (ViewInput in console.proto).

import { post } from "./api.js";
import { explain, notify } from "./widgets.js";

const MOST_INPUTS = 64;
const LINE_PIXELS = 40;
const NAMED_KEYS = /^(Enter|Tab|Backspace|Delete|Home|End|Page(Up|Down)|Arrow(Up|Down|Left|Right))$/;
const EDITING_KEYS = /^[acxyz]$/i;

/** A function that sends input in order, one batch at a time, so that a slow link drops only mouse moves. */
export function inputQueue(path) {
  const queue = [];
  let sending = false;
  const isMove = (input) => input?.pointer?.kind === "POINTER_KIND_MOVE";
  return async (input) => {
    if (isMove(input) && isMove(queue.at(-1))) queue.pop();
    queue.push(input);
    if (sending) return;
    sending = true;
    while (queue.length) {
      await post(path, { inputs: queue.splice(0, MOST_INPUTS) }).catch((error) => {
        queue.length = 0; // the rest would land in the wrong place
        if (error.reason !== "NOT_FOUND") notify(explain(error), "bad");
      });
    }
    sending = false;
  };
}

/** The `width` and `height` attributes of `screen` give the size of the page that it shows. */
export function relayPointer(screen, keyboard, send) {
  function relay(kind, event, more) {
    const box = screen.getBoundingClientRect();
    const x = ((event.clientX - box.left) * screen.getAttribute("width")) / box.width;
    const y = ((event.clientY - box.top) * screen.getAttribute("height")) / box.height;
    send({ pointer: { kind: `POINTER_KIND_${kind}`, x, y, ...more } });
  }
  const press = (kind) => (event) => {
    event.preventDefault();
    keyboard.focus({ preventScroll: true });
    if (event.button <= 2) relay(kind, event, { button: event.button, clicks: Math.min(event.detail, 3) });
  };
  // Captured, so that a drag that leaves the picture still ends.
  screen.addEventListener("pointerdown", (event) => screen.setPointerCapture(event.pointerId));
  screen.addEventListener("mousedown", press("DOWN"));
  screen.addEventListener("mouseup", press("UP"));
  screen.addEventListener("mousemove", (event) => relay("MOVE", event));
  screen.addEventListener("contextmenu", (event) => event.preventDefault());
  screen.addEventListener(
    "wheel",
    (event) => {
      if (document.activeElement !== keyboard || event.ctrlKey) return;
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
      relay("WHEEL", event, { delta_x: event.deltaX * unit, delta_y: event.deltaY * unit });
    },
    { passive: false },
  );
}

/** Text is taken from a real field, so dead keys, input methods, on-screen keyboards and pasting all work. */
export function relayKeyboard(field, send) {
  function sendText(event) {
    if (event.isComposing || !field.value) return;
    send({ text: field.value });
    field.value = "";
  }
  field.addEventListener("input", sendText);
  field.addEventListener("compositionend", sendText);
  field.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") return document.querySelector("main .buttons button")?.focus();
    const command = (event.ctrlKey || event.metaKey) && !event.altKey; // with Alt, it is AltGr
    if (!NAMED_KEYS.test(event.key) && !(command && EDITING_KEYS.test(event.key))) return;
    event.preventDefault();
    send({
      key: [command && "ControlOrMeta", event.shiftKey && "Shift", event.key].filter(Boolean).join("+"),
    });
  });
}
