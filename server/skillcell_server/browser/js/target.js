// Finds what an action would reach and describes it for the gate. target.py is the other half.

const FRAME = "iframe, frame, embed, object, fencedframe";
const MAY_HOST_SHADOW =
  /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
const secretFields = new Set();

function descend(element, step) {
  for (let inner; element && shadowOf(element); element = inner) {
    inner = step(shadowOf(element));
    if (!inner || inner === element || !pathOf(inner).includes(element)) break;
  }
  return element;
}

const elementAt = (x, y) => descend(document.elementFromPoint(x, y), (root) => root.elementFromPoint(x, y));
const focusedElement = () =>
  descend(document.activeElement, (root) => root.activeElement) ?? document.documentElement;
const controlFor = (element) =>
  isTextField(element) || matches(element, "input, select")
    ? element
    : (element.closest?.("label")?.control ?? element);
const isDisabled = (element) =>
  matches(element, ":disabled") || pathOf(element).some((one) => matches(one, "[aria-disabled=true]"));

// A point at which the pointer meets the element, and what lies on top there.
function reach(element) {
  const owner =
    pathOf(element).find((one) => matches(one, "button, a, [role=button], [role=link]")) ?? element;
  for (const box of Element.prototype.getClientRects.call(element)) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (left >= right || top >= bottom) continue;
    const [x, y] = [Math.floor((left + right) / 2), Math.floor((top + bottom) / 2)];
    const hit = elementAt(x, y);
    if (!hit || !pathOf(hit).includes(owner)) continue;
    const [outer, style] = [boxOf(element), getComputedStyle(element)];
    return {
      hit,
      point: {
        x: x - outer.left - parseInt(style.borderLeftWidth),
        y: y - outer.top - parseInt(style.borderTopWidth),
      },
    };
  }
  return null;
}

function aimPointer(element, action) {
  if (!isVisible(element)) return { element, obstacle: "nothing visible matches" };
  let reached = reach(element);
  for (const block of ["center", "end", "start"]) {
    if (reached) break;
    Element.prototype.scrollIntoView.call(element, { block, inline: "center", behavior: "instant" });
    reached = reach(element);
  }
  if (!reached) return { element, obstacle: "another element covers" };
  if (matches(reached.hit, FRAME)) return { element: reached.hit };
  if (action === "hover") return { element, ...reached };
  const control = pathOf(reached.hit).find(isControl);
  if (control && isDisabled(control)) return { element, obstacle: "only a disabled element matches" };
  return { element, ...reached, activation: activationOf(reached.hit) };
}

function aimOption(select, option) {
  if (!option || option.disabled) return { element: select, obstacle: "there is no such option in" };
  const activation = { ...NOTHING, names: [squeeze(option.label), ...fieldNames(select)] };
  return { ...aimField(select), activation, option: [option.index, squeeze(option.label)] };
}

function aimField(element) {
  if (!isVisible(element)) return { element, obstacle: "nothing visible matches" };
  if (isDisabled(element) || element.readOnly === true)
    return { element, obstacle: "only a disabled element matches" };
  return { element };
}

const AIMS = {
  hover: (element) => aimPointer(element, "hover"),
  click(element) {
    const select = element instanceof HTMLOptionElement && element.closest("select");
    return select ? aimOption(select, element) : aimPointer(element, "click");
  },
  select(element, { value }) {
    const select = controlFor(element);
    if (!(select instanceof HTMLSelectElement)) throw new Error("The element is not a <select>");
    const options = [...select.options];
    return aimOption(
      select,
      options.find((one) => one.value === value) ??
        options.find((one) => squeeze(one.label) === squeeze(value)),
    );
  },
  fill: (element) => aimField(controlFor(element)),
  upload: (element) => ({ element: controlFor(element) }),
  key(_, { kind }) {
    const element = focusedElement();
    return { element, hit: element, activation: keyActivation(element, kind) };
  },
};

// What the rules judge.
const factsOf = (element, { names, submitter, fields, shown }) => ({
  names,
  submitterNames: submitter ? namesOf(submitter) : null,
  fields: fields.flatMap((field) =>
    ["name", "id", ...(tagOf(field) === "iframe" ? ["title"] : [])].map((key) => [
      attribute(field, key) ?? "",
      attribute(field, "autocomplete") ?? "",
    ]),
  ),
  inAlertdialog: inAlertdialog(element) || (!!shown && inAlertdialog(shown)),
});

const MAX_SURROUNDINGS = 2000;
const RUNNING_TIME = /\d+(:\d\d)+|\d+ ?(s|sec(ond)?s?|seg(undo)?s?|min(ut[eo])?s?)\b/gi;

// The words around an element, such as the total beside "Pay". A countdown among them is no change.
function surroundingsOf(element) {
  const path = pathOf(element).filter((one) => !matches(one, "html, body, main"));
  const row = path.find((one) => matches(one, "tr, li, [role=row], [role=listitem]"));
  const sourceOf = (one) => squeeze(Reflect.get(Node.prototype, "textContent", one));
  const boxes = path.filter((one) => {
    const text = sourceOf(one);
    return text !== sourceOf(element) && text.length <= MAX_SURROUNDINGS;
  });
  const box = row ?? boxes.find((one) => matches(one, "form, dialog, [role$=dialog]")) ?? boxes[0];
  return box ? textOf(box).replace(RUNNING_TIME, "") : "";
}

// That, and what else a person who says yes relies on: where it leads, what is sent, what is around it.
function fingerprintOf(element, activation) {
  const { shown = element, form } = activation;
  return JSON.stringify([
    factsOf(element, activation),
    [pin(element), pin(shown), location.href, attribute(shown, "href"), attribute(shown, "formaction")],
    form && [
      attribute(form, "action"),
      fieldsIn(form)
        .filter(isVisible)
        .map((field) => [field.value, field.checked]),
    ],
    surroundingsOf(shown),
  ]);
}

// Between our look and the action the page may change, as when a dialog opens and takes the focus.
// The guard looks again as the button or key goes down.
const GUARDED_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "keydown",
  "keypress",
  "keyup",
];
let guard = null;

function onGuardedEvent(event) {
  if (!guard || !event.isTrusted || performance.now() > guard.expires) return;
  if (event.type === guard.checksAt) guard.stopped ??= !guard.allows(event);
  if (!guard.stopped) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function arm(element, activation, { action, kind, exact }) {
  // Until a person has said yes, a ticking number in a name is no change.
  const summary = (now) =>
    exact ? fingerprintOf(element, now) : JSON.stringify(factsOf(element, now)).replace(/\d/g, "");
  const expected = summary(activation);
  const allowsClick = (event) =>
    summary(activationOf(elementAt(event.clientX, event.clientY) ?? element)) === expected;
  const allowsKey = () => focusedElement() === element && summary(keyActivation(element, kind)) === expected;
  const [checksAt, allows] = action === "click" ? ["pointerdown", allowsClick] : ["keydown", allowsKey];
  guard = { checksAt, allows, expires: performance.now() + 30_000 };
  for (const type of GUARDED_EVENTS) addEventListener(type, onGuardedEvent, true);
}

questions.disarm = () => {
  const stopped = guard?.stopped === true;
  guard = null;
  return stopped;
};

// Elements that may hide a control in a closed shadow root are left here for closed_roots.py.
let suspects = { ticket: null };
globalThis.skillcellBridge = {
  suspects: (ticket) => (ticket === suspects.ticket ? suspects.elements : undefined),
  reveal: (root) => void closedRoots.set(root.host, root),
};

function ticketFor(hit) {
  const path = pathOf(hit);
  const below = path.some(isControl) ? path.slice(0, path.findIndex(isControl)) : path;
  const inPlainControl = path.length > below.length && hit.textContent;
  const elements = below.filter(
    (one, at) =>
      !shadowOf(one) &&
      MAY_HOST_SHADOW.test(tagOf(one)) &&
      (tagOf(one).includes("-") || (at < 3 && !inPlainControl)),
  );
  suspects = { ticket: elements.length ? `${pin(hit)}-${performance.now()}` : null, elements };
  return suspects.ticket;
}

// The names that say something new, for a person to read.
function distinct(names) {
  const [shown, words] = [[], new Set()];
  const joined = (name) => name.replaceAll(" ", "");
  for (const name of names) {
    const known = name.split(" ").every((word) => words.has(word));
    if (!known && !shown.map(joined).includes(joined(name))) shown.push(name);
    for (const word of name.split(" ")) words.add(word);
  }
  return shown;
}

const isPassword = (element) =>
  element instanceof HTMLInputElement &&
  (element.type === "password" || /-password\b/.test(element.autocomplete));

questions.target = (root, how) => {
  const {
    element,
    hit,
    activation = NOTHING,
    obstacle = null,
    point = null,
    option = null,
  } = AIMS[how.action](root, how);
  guard = null;
  if (how.action === "click" ? point : ["enter", "chord-enter", "space"].includes(how.kind))
    arm(element, activation, how);
  const label = activation.names.length
    ? activation.names
    : [...fieldNames(element), attribute(element, "name")].filter(Boolean);
  const fieldName = attribute(element, "name") ?? attribute(element, "id") ?? "";
  return {
    ...factsOf(element, activation),
    fingerprint: fingerprintOf(element, activation),
    pin: pin(element),
    shownPin: pin(activation.shown && isVisible(activation.shown) ? activation.shown : element),
    name: distinct(label).slice(0, 3).join(" / ") || `<${tagOf(activation.shown ?? element)}>`,
    origin,
    isLink: matches(activation.shown ?? element, "a[href], [role=link]"),
    isFrame: matches(element, FRAME),
    field: isTextField(element)
      ? [
          fieldName,
          isPassword(element),
          element.type === "password",
          secretFields.has(element),
          isTextInput(element),
        ]
      : null,
    ticket: hit && how.action !== "hover" && !isTextField(hit) ? ticketFor(hit) : null,
    guarded: guard !== null,
    obstacle,
    point,
    option,
  };
};

questions.framesInAlertdialogs = () => findAll(document, "iframe").filter(inAlertdialog).map(pin);
questions.loadedStatus = () => performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0;
questions.loadedUrl = () => performance.getEntriesByType("navigation")[0]?.name.split("#")[0];

// Typed text goes to whatever has the focus, so it must be this field.
questions.takeFocus = (element) => {
  element.focus();
  return pathOf(element).includes(focusedElement());
};

// In one step, so that the page cannot move the focus between the check and the text.
questions.typeSecret = (field, { value, anyField }) => {
  field.focus();
  if (focusedElement() !== field || !(anyField || field.type === "password")) return false;
  secretFields.add(field);
  field.style.setProperty("-webkit-text-security", "disc", "important");
  document.execCommand("selectAll");
  document.execCommand("insertText", false, value);
  if ((field.value ?? field.textContent) === value) return true;
  // The field cut or changed it, and what is left would not be recognised in a reply.
  document.execCommand("selectAll");
  document.execCommand("delete");
  return false;
};

questions.forgetSecret = (field) => {
  if (secretFields.delete(field)) field.style.removeProperty("-webkit-text-security");
};
questions.holdsSecret = () => [...secretFields].some(isConnected);
questions.passwords = () =>
  [...findAll(document, "input").filter(isPassword), ...secretFields]
    .map((field) => field.value)
    .filter(Boolean);
