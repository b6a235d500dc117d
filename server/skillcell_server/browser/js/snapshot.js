// What `snapshot` needs beyond Playwright's ARIA tree.

// Playwright's tree has no elements in it, so they are gathered by role and paired with it by their boxes.
let gathered = [];
let innerTexts = {};
const UNNAMED_BY_TEXT = ["combobox", "textbox", "searchbox", "slider", "spinbutton"];
finders.beginGathering = (root) => ((gathered = []), (innerTexts = {}), [root]);
finders.gather = (element, role) => {
  const { x, y, width, height } = boxOf(element);
  const id = pin(element);
  gathered.push([role, [x, y, width, height].map(Math.round), id]);
  if (UNNAMED_BY_TEXT.includes(role) && !matches(element, "input, select, textarea")) innerTexts[id] = squeeze(textOf(element));
  return [];
};
questions.gathered = (root) => ({ root: pin(root), elements: gathered.splice(0), texts: innerTexts });

// listeners.js sends this event to each element that listens for clicks.
let listening = new WeakSet();
let stopListening = new AbortController();
questions.awaitListeners = (_, type) => {
  stopListening.abort();
  [listening, stopListening] = [new WeakSet(), new AbortController()];
  const note = (event) => listening.add(event.composedPath()[0]);
  addEventListener(type, note, { capture: true, signal: stopListening.signal });
  return origin;
};

const OTHER_CONTROL = ["textbox", "searchbox", "combobox", "listbox", "slider", "spinbutton", "treeitem"]
  .map((role) => `[role~=${role} i]`)
  .join();
const ITEM = "li, tr, [role=row], [role=listitem]";
const MAX_CLICKABLE_TEXT = 200;

function looksClickable(element) {
  const pointer = (one) => one && getComputedStyle(one).cursor === "pointer";
  return [
    pointer(element) && !pointer(parentOf(element)) && "cursor:pointer",
    matches(element, "[onclick]") && "onclick",
    matches(element, "[tabindex]") && element.tabIndex >= 0 && `tabindex=${element.tabIndex}`,
  ].filter(Boolean);
}

// A listener on what holds other controls, or much of the page, is there for them.
function listensForItself(element) {
  if (!listening.has(element) || squeeze(element.textContent).length > MAX_CLICKABLE_TEXT) return false;
  const inner = findAll(element, "*").filter((one) => isControl(one) || listening.has(one) || matches(one, ITEM));
  if (inner.some((one) => isControl(one) && squeeze(one.textContent) === squeeze(element.textContent)))
    return false;
  return inner.filter(isVisible).length < 2 && areaInView(element) < (innerWidth * innerHeight) / 2;
}

// One listener often serves all the items of a list.
function isServedByHolder(element) {
  const listens = (one) => !matches(one, "html, body") && listening.has(one);
  const isTwin = (one) => one && tagOf(one) === tagOf(element) && one.classList[0] === element.classList[0];
  const [, ...holders] = pathOf(element).slice(0, 4);
  const isServed = matches(element, ITEM)
    ? holders.some(listens)
    : listens(holders[0]) &&
      getComputedStyle(element).display !== "inline" &&
      [element.previousElementSibling, element.nextElementSibling].some(isTwin);
  return isServed && !findAll(element, `a[href], button, ${ITEM}`).some(isVisible);
}

// The ARIA tree leaves out a hidden input, though a person can click its label.
function behindLabel(label) {
  const input = label.control;
  if (!input || !matches(input, "[type=checkbox i], [type=radio i], [type=file i]")) return null;
  const inTree = isShown(input) && !pathOf(input).some((one) => matches(one, "[aria-hidden=true]"));
  const states = [input.type, input.checked && "checked", input.disabled && "disabled"].filter(Boolean);
  return inTree ? null : [input.type === "file" ? label : input, states];
}

function otherReasons(element) {
  if (element.isContentEditable === true)
    return parentOf(element).isContentEditable === true ? [] : ["contenteditable"];
  const looks = looksClickable(element);
  if (looks.length) return looks;
  return listensForItself(element) || isServedByHolder(element) ? ["listener"] : [];
}

// Those that merely look clickable come first, as they do in gstack.
questions.cursorInteractive = (root) => {
  stopListening.abort();
  const [first, others] = [[], []];
  const entry = (element, reasons, named = element) => [pin(element), reasons, namesOf(named)[0] ?? tagOf(named)];
  for (const element of within(elementOf(root), ":not(html)")) {
    if (!isVisible(element) || (element === document.body && !element.isContentEditable)) continue;
    const hidden = element instanceof HTMLLabelElement && behindLabel(element);
    if (hidden) others.push(entry(...hidden, element));
    else if (matches(element, "summary:not([role])")) others.push(entry(element, ["summary"]));
    else if (!pathOf(element).some(isControl) && !matches(element, OTHER_CONTROL)) {
      const looks = matches(element, "[role]") ? [] : looksClickable(element);
      const reasons = looks.length ? looks : otherReasons(element);
      if (reasons.length) (looks.length ? first : others).push(entry(element, reasons));
    }
  }
  return [...first, ...others];
};

let marks = [];
questions.mark = (element, [label, colour, filled]) => {
  const box = boxOf(element);
  const mark = document.createElement("div");
  mark.style.cssText = `all: initial; position: absolute; z-index: 2147483647; pointer-events: none;
    left: ${box.left + scrollX}px; top: ${box.top + scrollY}px; width: ${box.width}px; height: ${box.height}px;
    outline: 2px solid ${colour}; background: color-mix(in srgb, ${colour} ${filled ? 30 : 0}%, transparent)`;
  const tag = mark.appendChild(document.createElement("span"));
  tag.style.cssText = `all: initial; position: absolute; right: 0; ${box.top + scrollY < 12 ? "top: 0" : "bottom: 100%"};
    font: 10px/12px monospace; color: white; background: ${colour}`;
  tag.textContent = label;
  if (isVisible(element)) marks.push(document.documentElement.appendChild(mark));
};

// For a person who is asked: a ring clear of the element, and the rest dimmed. As a popover, it is
// drawn above a modal dialog too.
questions.spotlight = (element) => {
  Element.prototype.scrollIntoViewIfNeeded.call(element);
  const box = boxOf(element);
  const ring = document.createElement("div");
  ring.popover = "manual";
  ring.style.cssText = `all: initial; position: fixed; pointer-events: none; border-radius: 6px;
    left: ${box.left - 5}px; top: ${box.top - 5}px; width: ${box.width + 10}px; height: ${box.height + 10}px;
    box-shadow: 0 0 0 4px #e6003c, 0 0 0 6px white, 0 0 0 100vmax rgb(0 0 0 / 0.3)`;
  marks.push(document.documentElement.appendChild(ring));
  ring.showPopover();
};
questions.unmark = () => {
  for (const mark of marks.splice(0)) mark.remove();
};
