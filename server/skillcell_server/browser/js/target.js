// Aims an action at an element, and describes what it found. target.py is the other half.

const FRAME = "iframe, frame, embed, object, fencedframe";
const MAY_HOST_SHADOW =
  /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
const LIST_END_PIXELS = 16;
const ROW_SLACK_PIXELS = 80;

const controlFor = (element) =>
  isTextField(element) || matches(element, "input, select")
    ? element
    : (element.closest?.("label")?.control ?? element);
const isDisabled = (element) =>
  matches(element, ":disabled") || pathOf(element).some((one) => matches(one, "[aria-disabled=true]"));

const isChoice = (element) => matches(element, "input[type=checkbox i], input[type=radio i]");

// A point at which the pointer meets the element, and what lies on top there.
function reach(element) {
  const owner =
    pathOf(element).find((one) => matches(one, "button, a, [role=button], [role=link]")) ?? element;
  // The middle of a label may be a link, as in "I accept the terms", which would not tick its box.
  const isLabel = element instanceof HTMLLabelElement && element.control && isChoice(element.control);
  const meets = (hit) =>
    pathOf(hit).includes(owner) &&
    (!isLabel || [element, element.control].includes(pathOf(hit).find(isControl)));
  for (const box of Element.prototype.getClientRects.call(element)) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (left >= right || top >= bottom) continue;
    for (const across of [(left + right) / 2, ...(isLabel ? [left + 2, right - 2] : [])]) {
      const [x, y] = [Math.floor(across), Math.floor((top + bottom) / 2)];
      const hit = elementAt(x, y);
      if (!hit || !meets(hit)) continue;
      const [outer, style] = [boxOf(element), getComputedStyle(element)];
      return {
        hit,
        point: {
          x: x - outer.left - parseInt(style.borderLeftWidth),
          y: y - outer.top - parseInt(style.borderTopWidth),
        },
      };
    }
  }
  return null;
}

// A list may draw other items in the same rows as it scrolls, so `scrolled` is checked by the next look.
let scrolled = null;
// Of the element's whole row, since its own words may be the same in every row.
function wordingOf(element) {
  const path = pathOf(element);
  const beyond = path.findIndex((one) => one.scrollHeight > boxOf(element).height + ROW_SLACK_PIXELS);
  return textOf(around(element, ROW) ?? path[beyond - 1] ?? element).replace(RUNNING_TIME, "");
}

function wasReused(element) {
  const { element: before, top, wording } = scrolled;
  const moved = element !== before || Math.abs(boxOf(element).top - top) >= boxOf(element).height;
  return moved && wordingOf(element) !== wording;
}

function bringIntoReach(element) {
  const [wording, top] = [wordingOf(element), boxOf(element).top];
  let reached = null;
  for (const block of ["center", "end", "start"]) {
    Element.prototype.scrollIntoView.call(element, { block, inline: "center", behavior: "instant" });
    if ((reached = reach(element))) break;
  }
  if (reached && boxOf(element).top !== top) scrolled = { element, wording, top: boxOf(element).top };
  return reached;
}

// The same for a point that the caller chose, which counts from the element's padding box.
function reachAt(element, point) {
  const [box, style] = [boxOf(element), getComputedStyle(element)];
  const x = box.left + parseInt(style.borderLeftWidth) + point.x;
  const hit = elementAt(x, box.top + parseInt(style.borderTopWidth) + point.y);
  return hit && pathOf(hit).includes(element) ? { hit, point } : null;
}

function bringPointIntoReach(element, point) {
  for (const block of ["nearest", "start", "center", "end"]) {
    const reached = reachAt(element, point);
    if (reached) return reached;
    Element.prototype.scrollIntoView.call(element, { block, inline: block, behavior: "instant" });
  }
  return reachAt(element, point);
}

function aimPointer(element, { action, afterScroll, at }) {
  if (!isVisible(element)) return { element, obstacle: "nothing visible matches" };
  if (afterScroll && scrolled && wasReused(element)) return { element, reused: true };
  scrolled = null;
  const reached = at ? bringPointIntoReach(element, at) : (reach(element) ?? bringIntoReach(element));
  if (!reached) return { element, obstacle: "another element covers" };
  if (matches(reached.hit, FRAME)) return { element: reached.hit };
  if (action === "hover") return { element, ...reached };
  const control = pathOf(reached.hit).find(isControl);
  if (control && isDisabled(control.control ?? control))
    return { element, obstacle: "only a disabled element matches" };
  return { element, ...reached, activation: activationOf(reached.hit) };
}

// A page that draws its own checkbox hides or covers the real one, and a person clicks the label.
function aimClick(element, how) {
  const labels = isChoice(element) && !reach(element) ? labelsOf(element).filter(isVisible) : [];
  let aimed;
  for (const one of [...labels, element]) if (!(aimed = aimPointer(one, how)).obstacle) break;
  return aimed;
}

function aimOptions(select, options) {
  if (options.some((one) => !one || matches(one, ":disabled")))
    return { element: select, obstacle: "there is no such option in" };
  const activation = choiceOf(select, options);
  const chosen = options.map((one) => [one.index, squeeze(one.label), one.value]);
  return { ...aimField(select), activation, options: chosen };
}

function aimSelect(element, { values, all }) {
  const select = controlFor(element);
  if (!(select instanceof HTMLSelectElement)) throw new Error("The element is not a <select>");
  if (all && !select.multiple)
    throw new Error("--all needs a <select multiple>, and this one takes one option");
  const fitting = values.map((value) => [
    ...new Set([
      ...[...select.options].filter((one) => one.value === value),
      ...[...select.options].filter((one) => squeeze(one.label) === squeeze(value)),
    ]),
  ]);
  // A list may repeat an option, as with the most common countries.
  const rivals = fitting.flatMap(([first, ...rest]) => rest.filter((one) => one.value !== first.value));
  const options = [...new Set(fitting.map(([first]) => first))];
  return {
    ...aimOptions(select, options),
    rivals: rivals.map((one) => [one.index, squeeze(one.label), one.value]),
  };
}

function aimCheck(element, how) {
  const box = checkboxFor(element);
  if (isChecked(box) === how.checked) return { element: box };
  if (!how.checked && matches(box, "input[type=radio i], [role$=radio i]"))
    throw new Error("A radio button cannot be unchecked. `check` another one of its group");
  return aimClick(isVisible(box) || labelsOf(box).length ? box : element, how);
}

// The thing that is dragged may lie between the pointer and the place.
function aimDrop(element) {
  if (!isVisible(element)) return { element, obstacle: "nothing visible matches" };
  if (!reach(element)) centre(element);
  let { hit = element, point = null } = reach(element) ?? {};
  // A list ignores a drop in the gap between two items, so the place is then after its last.
  const items = [...childrenOf(hit)].filter((one) => one instanceof Element && isVisible(one));
  if (point && items.length > 1) {
    const [outer, list, last] = [boxOf(element), boxOf(hit), boxOf(items.at(-1))];
    const x = last.left + last.width / 2;
    const y = list.bottom - last.bottom > LIST_END_PIXELS ? last.bottom + LIST_END_PIXELS : last.bottom - 3;
    const there = outer.top + point.y < last.top && elementAt(x, y);
    if (there && pathOf(there).includes(hit)) [hit, point] = [there, { x: x - outer.left, y: y - outer.top }];
  }
  return { element: matches(hit, FRAME) ? hit : element, hit, point, activation: activationOf(hit) };
}

function aimField(element) {
  if (!isVisible(element)) return { element, obstacle: "nothing visible matches" };
  if (isDisabled(element) || element.readOnly === true)
    return { element, obstacle: "only a disabled element matches" };
  return { element };
}

const AIMS = {
  hover: aimPointer,
  click(element, how) {
    const select = element instanceof HTMLOptionElement && element.closest("select");
    return select && !how.pointerOnly ? aimOptions(select, [element]) : aimClick(element, how);
  },
  check: aimCheck,
  drop: aimDrop,
  select: aimSelect,
  focus: (element) => ({ element }),
  fill: (element) => aimField(controlFor(element)),
  // Anything but a file input is clicked, to open its file chooser.
  upload: (element, how) =>
    matches(controlFor(element), "input[type=file i]")
      ? { element: controlFor(element) }
      : aimPointer(element, how),
  key(_, { kind }) {
    const element = focusedElement();
    return { element, hit: element, activation: keyActivation(element, kind) };
  },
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
    options = [],
    rivals = [],
    reused = false,
  } = AIMS[how.action](root, how);
  guard = null;
  const presses = point && !["hover", "drop"].includes(how.action);
  if (presses || ["enter", "chord-enter", "space"].includes(how.kind)) arm(element, activation, how);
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
          element.isContentEditable,
        ]
      : null,
    ticket: hit && how.action !== "hover" && !isTextField(hit) ? ticketFor(hit) : null,
    guarded: guard !== null,
    obstacle,
    point,
    options,
    rivals,
    reused,
    scrolled: point !== null && how.action !== "drop" && scrolled !== null,
    dialogTookFocus: dialogTookFocus(element, how),
    mayPassFocus: mayPassFocus(element),
    wouldCheck: isChoice(controlFor(element)) ? controlFor(element).type === "radio" || !controlFor(element).checked : null,
  };
};

questions.framesInAlertdialogs = () => findAll(document, "iframe").filter(inAlertdialog).map(pin);
questions.loadedStatus = () => performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0;
questions.loadedUrl = () => performance.getEntriesByType("navigation")[0]?.name.split("#")[0];

// In one step, so that the page cannot move the focus between the check and the text.
questions.typeSecret = (field, { value, anyField, standIn }) => {
  // A replay's stand-in is neither as short as a one-time code nor made of digits.
  if (standIn) for (const rule of ["maxlength", "minlength", "pattern"]) field.removeAttribute(rule);
  if (standIn && field.type === "number") field.type = "text";
  field.focus();
  if (focusedElement() !== field || !(anyField || field.type === "password")) return false;
  keepSecret(field);
  document.execCommand("selectAll");
  document.execCommand("insertText", false, value);
  if ((field.value ?? field.textContent) === value) return true;
  // The field cut or changed it, and what is left would not be recognised in a reply.
  document.execCommand("selectAll");
  document.execCommand("delete");
  return false;
};

// Into one field, or into a row of boxes with one digit each. `forms` starts with the plain code.
questions.typeCode = (field, forms) => {
  const [code] = forms;
  const inputs = findAll(document, "input").filter((one) => isTextInput(one) && isVisible(one));
  const row = inputs.includes(field) ? inputs.slice(inputs.indexOf(field)).slice(0, code.length) : [];
  const put = (box, text) => {
    box.focus();
    if (focusedElement() !== box) return;
    keepSecret(box);
    document.execCommand("selectAll");
    document.execCommand(text ? "insertText" : "delete", false, text);
  };
  if (row.length === code.length && row.every((box) => box.maxLength === 1)) {
    row.forEach((box, index) => put(box, code[index]));
  } else put(field, code);
  if (forms.includes(field.value ?? field.textContent)) return true;
  if (row.length === code.length && row.every((box, index) => box.value === code[index])) {
    row.forEach(keepSecret); // The page may have spread the digits by itself.
    return true;
  }
  for (const box of new Set([field, ...row])) if (secretFields.has(box)) put(box, "");
  return false;
};

questions.forgetSecret = (field) => {
  if (secretFields.delete(field)) field.style.removeProperty("-webkit-text-security");
};
questions.passwords = () =>
  [...findAll(document, "input").filter(isPassword), ...secretFields]
    .map((field) => field.value)
    .filter(Boolean);
