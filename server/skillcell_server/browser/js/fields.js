// Reads back what fields hold after an action. read_back.py is the other half.

const CHECKABLE =
  "input[type=checkbox i], input[type=radio i], [role$=checkbox i], [role$=radio i], [role=switch i]";
const PICKED_TYPES = ["date", "time", "datetime-local", "month", "week", "color", "range"];
const PLAIN_TYPES = ["text", "search", "url", "tel", "email", "password"];
const NARROW_BOX_PIXELS = 80;

function checkboxFor(element) {
  const inside = findAll(element, CHECKABLE);
  const box = [controlFor(element), around(element, CHECKABLE), inside.length === 1 && inside[0]].find(
    (one) => one && matches(one, CHECKABLE),
  );
  if (!box) throw new Error("The element is not a checkbox, a radio button or a switch");
  return box;
}

function isChecked(box) {
  if (box instanceof HTMLInputElement) return box.indeterminate ? null : box.checked;
  return attribute(box, "aria-checked") === "mixed" ? null : attribute(box, "aria-checked") === "true";
}

const contentOf = (field) => (typeof field.value === "string" ? field.value : (field.innerText ?? ""));
const textNear = (field) => pathOf(field).slice(1, 4).map(sourceOf).at(-1)?.slice(0, 20_000) ?? "";
const isSmallBox = (field) => isTextInput(field) && boxOf(field).width < NARROW_BOX_PIXELS;

// After the next character a page may move the focus on, as with the boxes of a one-time code.
const mayPassFocus = (field) =>
  isSmallBox(field) ||
  (isTextInput(field) && field.maxLength > 0 && field.value.length + 1 >= field.maxLength);

// A page may spread a code over the boxes that follow the one that was filled.
function spreadFrom(field) {
  const boxes = findAll(formAround(field) ?? treeOf(field), "input").filter(isTextInput);
  const following = boxes.slice(boxes.indexOf(field), boxes.indexOf(field) + 16);
  const end = following.findIndex((one) => one.value.length > 6 || isPassword(one) !== isPassword(field));
  return following.slice(0, end < 0 ? undefined : end).map((one) => one.value);
}

// A page may draw a field anew. The new one is known by its id, or else by its name.
function successorOf(field) {
  if (isConnected(field)) return field;
  const same = (one) =>
    field.id
      ? one.id === field.id
      : field.name && one.name === field.name && (!isChoice(one) || one.value === field.value);
  const found = findAll(document, tagOf(field)).filter(same);
  return found.length === 1 ? found[0] : null;
}

let watched = [];
function watch(field, alone) {
  if (alone) watched = [];
  if (!watched.some((one) => one.field === field))
    watched.push({ field, before: contentOf(field), nearBefore: textNear(field) });
}
questions.watchField = (field, alone) => watch(field, alone);
questions.choiceControl = (element) => {
  const control = element instanceof HTMLSelectElement ? element : checkboxFor(element);
  const isRadio = matches(control, "input[type=radio i], [role$=radio i]");
  const label = labelsOf(control)[0]?.textContent ?? attribute(control, "aria-label") ?? control.textContent;
  return {
    kind: control instanceof HTMLSelectElement ? "select" : isRadio ? "radio" : "checkbox",
    name: (attribute(control, "name") ?? "").slice(0, 300),
    id: (attribute(control, "id") ?? "").slice(0, 100),
    label: squeeze(label).slice(0, 100),
    value: attribute(control, "value") ?? attribute(control, "data-value") ?? "on",
  };
};
questions.watchCheckbox = (element) => watch(checkboxFor(element), true);

const takesPlainText = (field) =>
  window === top &&
  (field instanceof HTMLTextAreaElement || (field instanceof HTMLInputElement && PLAIN_TYPES.includes(field.type)));

// Typed text goes to whatever has the focus, so it must be this field. A plain field is "selected", and
// ready for the text, unless it has only now been "focused" and the page has yet to react to that.
questions.prepareFill = (field, text) => {
  if (field instanceof HTMLInputElement && PICKED_TYPES.includes(field.type) && text) {
    const trial = field.cloneNode();
    trial.value = text.trim();
    if (!trial.value || (field.type === "color" && !/^#[0-9a-f]{6}$/i.test(text.trim())))
      return { problem: field.type };
  }
  const hadFocus = focusedElement() === field;
  field.focus();
  watch(field, true);
  if (!pathOf(field).includes(focusedElement())) return { problem: "focus" };
  if (!text || !takesPlainText(field) || aimField(field).obstacle) return {};
  if (!hadFocus) return { focused: true };
  field.select();
  return { selected: true };
};

questions.readBack = () =>
  watched.splice(0).flatMap(({ field: was, before, nearBefore }) => {
    const field = successorOf(was);
    if (!field) return [];
    const style = getComputedStyle(field);
    // Terminals and some editors take keys through an unseen field, which they keep empty.
    const isRelay =
      isTextField(field) &&
      (!isVisible(field) || style.opacity === "0" || boxOf(field).height < 3 || boxOf(field).width < 3);
    return {
      kind: isRelay
        ? "relay"
        : field.isContentEditable
          ? "rich"
          : PICKED_TYPES.includes(field.type)
            ? field.type
            : "text",
      value: contentOf(field),
      before,
      near: textNear(field),
      near_before: nearBefore,
      spread: isTextInput(field) ? spreadFrom(field) : [],
      private:
        isPassword(field) || style.webkitTextSecurity !== "none" || /cc-|one-time/.test(field.autocomplete),
      checked: matches(field, CHECKABLE) ? isChecked(field) : null,
      chosen: [...(field.selectedOptions ?? [])].map((one) => one.value),
    };
  });

// A key that is meant for the field just written in must not press a button of a dialog that opened since.
let lastEdit = null;
function dialogTookFocus(element, { action, kind, writes }) {
  const dialog = action === "key" && lastEdit && around(element, DIALOG);
  const isNew = dialog && !lastEdit.dialogs.includes(dialog) && !pathOf(lastEdit.field).includes(dialog);
  // A search box may hand its text to a larger one in a dialog.
  const carriesOn = isNew && isTextField(element) && contentOf(element) === contentOf(lastEdit.field);
  if (isNew && !carriesOn && (writes || kind.endsWith("enter") || kind === "space")) return true;
  if (isTextField(element) && (action === "fill" || writes)) {
    const dialogs = () => [...document.querySelectorAll(DIALOG)].filter(isVisible);
    if (action === "fill" || lastEdit?.field !== element) lastEdit = { field: element, dialogs: dialogs() };
  } else if (action !== "hover" && (kind !== "tab" || isNew)) lastEdit = null;
  return false;
}
