// Reads what stands around a control, for policy/gate_setting.py to judge.

const DIALOG = "dialog, [role~=dialog i], [role~=alertdialog i], [aria-modal=true], .modal";
const HEADING = "h1, h2, h3, h4, h5, h6, legend, [role=heading]";
const ROW = "tr, li, [role=row], [role=listitem]";
const MAX_SURROUNDINGS = 2000;
const RUNNING_TIME = /\d+(:\d\d)+|\d+ ?(s|sec(ond)?s?|seg(undo)?s?|min(ut[eo])?s?)\b/gi;
// Attributes by which common libraries give a control a request of its own.
const METHOD_ATTRIBUTES = ["formmethod", "data-method", "data-turbo-method"];
const ADDRESS_ATTRIBUTES = ["formaction", "data-url", "hx-post", "hx-delete"];
const SCRIPTED =
  /^(onclick|role|hx-.*|(ng-|@|v-on:|x-on:|wire:)click.*|data-.*(method|confirm|url|remote|action|modal|toggle).*)$/;

const sourceOf = (element) => squeeze(Reflect.get(Node.prototype, "textContent", element));
const around = (element, selector) => pathOf(element).find((one) => matches(one, selector));
const precedes = (one, other) =>
  Node.prototype.compareDocumentPosition.call(one, other) & Node.DOCUMENT_POSITION_FOLLOWING;
const attributesIn = (element, names) => names.map((name) => attribute(element, name)).filter(Boolean);
const proseOf = (element) =>
  element && sourceOf(element).length <= MAX_SURROUNDINGS
    ? textOf(element, { skip: isControl }).replace(RUNNING_TIME, "")
    : "";

// The words around an element, such as the total beside "Pay". A countdown among them is no change.
function surroundingsOf(element) {
  const path = pathOf(element).filter((one) => !matches(one, "html, body, main"));
  const boxes = path.filter((one) => {
    const text = sourceOf(one);
    return text !== sourceOf(element) && text.length <= MAX_SURROUNDINGS;
  });
  const box =
    around(element, ROW) ?? boxes.find((one) => matches(one, "form, dialog, [role$=dialog]")) ?? boxes[0];
  return box ? textOf(box).replace(RUNNING_TIME, "") : "";
}

// The headings that a control stands under: the nearest, and each of a higher rank before that.
function headingsOver(control, limit) {
  const rankOf = (heading) => Number(tagOf(heading)[1]) || 7;
  const headings = [];
  const before = (one) => precedes(one, control) && isVisible(one);
  for (const one of [...Element.prototype.querySelectorAll.call(limit, HEADING)].filter(before).reverse())
    if (!headings.length || rankOf(one) < rankOf(headings.at(-1))) headings.push(one);
  return headings.map(proseOf);
}

function isFilter(form) {
  if (!form || /post|dialog/i.test(attribute(form, "method"))) return false;
  const buttons = findAll(form, "button, input").filter(isSubmitter).slice(0, 1);
  const marks = [
    ...attributesIn(form, ["id", "class", "action", "aria-label"]),
    ...buttons.flatMap((one) => namesOf(one)),
  ];
  return (
    /search|filt(er|r[oa])|busca|pesquis/i.test(marks.join()) ||
    !!around(form, "search, [role=search]") ||
    findAll(form, "input[type=search i]").length > 0
  );
}

// What the other parts of a checkbox's row are called, since the box often takes its name from them.
function titlesBeside(box) {
  const isAlone = (one) => findAll(one, "input[type=checkbox i], [role=checkbox]").length <= 1;
  const near = pathOf(box)
    .slice(1, 5)
    .filter((one) => !matches(one, "html, body, form"));
  const row = around(box, ROW) ?? near.findLast(isAlone);
  return row ? findAll(row, "a[href], td, th, [role$=cell]").slice(0, 30).map(sourceOf) : [];
}

function plainLinkOf(link) {
  if (!(link instanceof HTMLAnchorElement) || !/^https?:/.test(link.href)) return null;
  const scripted = [...attributesOf(link)].some(({ name }) => SCRIPTED.test(name));
  const staysHere = link.href.split("#")[0] === location.href.split("#")[0] && !/^#!?\/./.test(link.hash);
  return scripted || staysHere || pathOf(link).filter(isControl).length > 1 ? null : link.href;
}

function settingOf({ shown, form, choice }) {
  const control = shown ?? choice ?? form;
  if (!control) return {};
  if (choice || matches(control, "input[type=checkbox i], input[type=radio i], [role=checkbox]"))
    return {
      is_choice: true,
      in_filter: isFilter(formAround(control)),
      titles: matches(control, "[type=checkbox i], [role=checkbox]") ? titlesBeside(control) : [],
    };
  const submits = !!form && (!shown || isSubmitter(shown));
  const posts = !!form && /post/i.test(attribute(form, "method"));
  const fields = form ? fieldsIn(form) : [];
  const [dialog, row] = [around(control, DIALOG), around(control, ROW)];
  const inputs = dialog ? findAll(dialog, "input, select, textarea, [contenteditable]") : fields;
  const sent = [...fields.filter((one) => one.type === "hidden"), ...(submits && shown ? [shown] : [])];
  return {
    link: plainLinkOf(control),
    submits,
    in_filter: isFilter(form),
    addresses: attributesIn(control, ["href", ...ADDRESS_ATTRIBUTES]),
    form_address:
      attribute(control, "formaction") || !form
        ? ""
        : attribute(form, "action") || (posts ? location.href : ""),
    methods: [
      ...attributesIn(control, METHOD_ATTRIBUTES),
      ...(attribute(control, "hx-delete") ? ["delete"] : []),
    ],
    // Only values that could be a verb: the others may be tokens, which change and are not ours to read.
    sent: sent.filter((one) => /^[a-z_-]{0,40}$/i.test(one.value)).map((one) => [one.name, one.value]),
    chosen: fields.flatMap((one) => {
      if (one instanceof HTMLSelectElement)
        return one.multiple ? [] : [...one.selectedOptions].map((option) => option.label);
      return one.type === "radio" && one.checked ? namesOf(one) : [];
    }),
    has_ticks: fields.some((one) => one.type === "checkbox" && one.checked),
    has_inputs: inputs.some((one) => isVisible(one) && !matches(one, BUTTON_INPUT)),
    dialog: dialog ? [...ownLabels(dialog), proseOf(dialog).trim().split("\n")[0]] : [],
    headings: headingsOver(control, dialog ?? around(control, "main, nav, aside, header, footer, html")),
    row: proseOf(row),
    prose: proseOf(
      dialog ??
        (row
          ? null
          : pathOf(form ?? control)
              .slice(0, 3)
              .find((one) => proseOf(one).trim())),
    ),
  };
}
