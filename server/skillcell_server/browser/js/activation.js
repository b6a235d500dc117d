// What a click or a key would activate. Each function yields {shown, names, submitter, form, fields, choice}.

const ROLES = "button link menuitem menuitemcheckbox menuitemradio tab checkbox radio switch option";
const CONTROL = [
  "a[href], area, button, input, select, textarea, summary, label, option",
  ...ROLES.split(" ").map((role) => `[role~=${role} i]`),
].join();
const NOT_TEXT = "button submit reset image checkbox radio file range color hidden".split(" ");

const isControl = (element) => matches(element, CONTROL);
const isTextInput = (element) => element instanceof HTMLInputElement && !NOT_TEXT.includes(element.type);
const isTextField = (element) =>
  isTextInput(element) ||
  element instanceof HTMLTextAreaElement ||
  (element.isContentEditable === true && !isControl(element));
const isSubmitter = (element) =>
  matches(element, "button, input") && ["submit", "image"].includes(element.type) && element.form !== null;
const formAround = (element) =>
  element.form instanceof HTMLFormElement
    ? element.form
    : pathOf(element).find((one) => one instanceof HTMLFormElement);
const inAlertdialog = (element) => pathOf(element).some((one) => matches(one, "[role~=alertdialog i]"));

// Frames count: a payment provider's card field is usually one.
const fieldsIn = (form) =>
  [...new Set([...fieldsOf(form), ...findAll(form, "input, select, textarea, iframe")])].filter(
    (field) => !matches(field, `button, fieldset, ${BUTTON_INPUT}`),
  );

const NOTHING = { names: [], fields: [] };

// Where there is no control, a script may listen on what looks clickable, or else on the nearest text.
function presumedListener(path) {
  const pointer = (element) => element && getComputedStyle(element).cursor === "pointer";
  const clickable = path.find(
    (one, at) => matches(one, "[onclick]") || (pointer(one) && !pointer(path[at + 1])),
  );
  const isPage = (element) => matches(element, "html, body");
  if (clickable && !isPage(clickable)) return clickable;
  const hasText = (one) => getComputedStyle(one).display !== "inline" && namesOf(one).length > 0;
  return path.slice(0, 4).find((one) => !isPage(one) && hasText(one)) ?? (isPage(path[0]) ? null : path[0]);
}

function activationOf(target) {
  const path = pathOf(target);
  const controls = path
    .filter(isControl)
    .flatMap((one) => (one instanceof HTMLLabelElement && one.control ? [one.control] : [one]));
  const activated = controls.filter((one) => !isTextField(one) && !(one instanceof HTMLSelectElement));
  if (!activated.length && (controls.length || isTextField(target))) return NOTHING;
  const shown = activated[0] ?? presumedListener(path);
  if (!shown) return NOTHING;

  const elsewhere = (element) => isControl(element) && !path.includes(element);
  const names = activated.length ? activated.flatMap((one) => namesOf(one)) : namesOf(shown, elsewhere);
  names.push(...path.slice(0, Math.max(0, path.indexOf(shown))).flatMap(ownLabels));

  const submitter = activated.find(isSubmitter);
  if (submitter) return { shown, names, submitter, form: submitter.form, fields: fieldsIn(submitter.form) };
  // Any other button may submit by script, so the fields count once they are filled in.
  const form = matches(shown, "input:not([type=button i]), option, summary") ? null : formAround(shown);
  const filled = (field) => field.value && field.type !== "hidden";
  return { shown, names, form, fields: form ? fieldsIn(form).filter(filled) : [] };
}

// Enter in a field presses its form's first submit button. With none, a script decides what happens.
function submissionFrom(field) {
  const form = formAround(field);
  const submitter =
    form &&
    [...treeOf(form).querySelectorAll("button, input")].find((one) => isSubmitter(one) && one.form === form);
  if (submitter) return activationOf(submitter);
  const buttons = form ? findAll(form, `button, [role~=button i], ${BUTTON_INPUT}`) : [];
  const names = [...buttons.flatMap((one) => namesOf(one)), ...fieldNames(field)];
  return { names, form, fields: form ? fieldsIn(form) : [] };
}

const fieldNames = (field) =>
  [...ownLabels(field), ...labelsOf(field).map((label) => textOf(label)), attribute(field, "placeholder")]
    .map(squeeze)
    .filter(Boolean);

const choiceOf = (select, options) => ({
  ...NOTHING,
  choice: select,
  names: [...options.map((one) => squeeze(one.label)), ...fieldNames(select)],
});

function keyActivation(focused, kind) {
  if (kind === "tab" || kind === "escape" || matches(focused, "html, body")) return NOTHING;
  const enter = kind.endsWith("enter");
  if (focused instanceof HTMLSelectElement) {
    // Arrows and letters choose an option at once, and Enter may submit.
    const submission = enter ? submissionFrom(focused) : NOTHING;
    return {
      ...submission,
      choice: enter ? null : focused,
      names: [...submission.names, ...fieldNames(focused), ...[...focused.options].map((one) => one.label)],
    };
  }
  if (enter && matches(focused, `input:not(${BUTTON_INPUT})`)) return submissionFrom(focused);
  if (isTextField(focused)) return kind === "chord-enter" ? submissionFrom(focused) : NOTHING;
  if (kind !== "other") return activationOf(focused);
  // Arrows click the next radio button of the group.
  const sameGroup = (one) => one.name === focused.name && one.form === focused.form;
  const group = matches(focused, "input[type=radio i]")
    ? findAll(treeOf(focused), "input[type=radio i]").filter(sameGroup)
    : [];
  return { ...NOTHING, choice: group[0], names: group.flatMap((one) => namesOf(one)) };
}
