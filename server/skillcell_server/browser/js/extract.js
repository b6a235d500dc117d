// `extract`. Playwright resolves the selectors, and the elements pass through these finders on the way.

let extraction = { rows: new Map() };

function fieldValues(element, name) {
  if ((isPassword(element) || secretFields.has(element)) && [null, "value"].includes(name)) return ["[redacted]"];
  if (element instanceof HTMLSelectElement && [null, "label"].includes(name))
    return [...element.selectedOptions].map((option) => (name ? squeeze(option.label) : option.value));
  if (name === null)
    return matches(element, "input, textarea")
      ? [element.value]
      : [squeeze(isVisible(element) ? textOf(element) : element.textContent)];
  const value = attribute(element, name);
  if (value === null) return [];
  return [["href", "src"].includes(name) ? (URL.parse(value, document.baseURI)?.href ?? value) : value];
}

// A column has one heading, though its first rows may be headers. But each row has labels of its own.
const ROWS_FOR_HEADING = 3;
function noteHeading(element, index) {
  const seen = extraction.headings.get(index) ?? { rows: 0, hasLabels: false, texts: new Set() };
  extraction.headings.set(index, seen);
  if (seen.rows++ >= ROWS_FOR_HEADING && !seen.hasLabels) return;
  const [text, isLabel] = headingOf(element, extraction.row);
  seen.texts.add(text);
  seen.hasLabels ||= isLabel;
}

// All rows and fields are read within one query, so a page that redraws itself cannot mix them up.
finders.beginRow = (row, id) => {
  if (extraction.id !== id) extraction = { id, rows: new Map(), headings: new Map() };
  extraction.rows.set((extraction.row = row), (extraction.item = new Map()));
  return []; // Playwright would sort the row among its siblings, once for each field.
};
finders.takeField = (element, [index, name, wantsAll]) => {
  const { item } = extraction;
  if (!wantsAll && item.has(index)) return [];
  if (!item.has(index)) noteHeading(element, index);
  const values = fieldValues(element, name);
  if (!wantsAll) item.set(index, values.length || name === null ? values.join(", ") : null);
  else if (item.has(index)) item.get(index).push(...values);
  else item.set(index, values);
  return [];
};

const NEVER_DRAWN = "head, head *, meta, link, script, style, template, source, input[type=hidden i]";

function isShown(element) {
  if (matches(element, "option, optgroup")) return !element.hidden && isShown(parentOf(element));
  if (getComputedStyle(element).display === "contents")
    return [...childrenOf(element)].some((child) => !(child instanceof Element) || isShown(child));
  return Element.prototype.checkVisibility.call(element, { visibilityProperty: true });
}

// How to sort these children of `parent` as they are shown, or null if the document's order is that.
function shownOrder(parent, children) {
  const rowIndex = (child) => Number(attribute(child, "aria-rowindex"));
  if (children.every(rowIndex)) return (child) => [rowIndex(child), 0];
  const { display, flexDirection, direction } = getComputedStyle(parent);
  const styles = children.map((child) => getComputedStyle(child));
  const isPlaced = (style) =>
    style.position === "absolute" ||
    style.transform !== "none" ||
    style.translate !== "none" ||
    (style.position === "relative" && style.top !== "0px") ||
    (display.endsWith("grid") && /^\d/.test(style.gridRowStart));
  // The row at the very top may need no offset.
  if (styles.filter(isPlaced).length >= Math.max(styles.length - 1, 2))
    return (child) => [Math.round(boxOf(child).top), boxOf(child).left * (direction === "rtl" ? -1 : 1)];
  if (!/(flex|grid)$/.test(display)) return null;
  const sign = display.endsWith("flex") && flexDirection.endsWith("reverse") ? -1 : 1;
  return (child, position) => [sign * getComputedStyle(child).order, sign * position];
}

// Only siblings change places, so two lists side by side are not mixed. Hidden ones keep their places.
function inOrderShown(rows) {
  const branches = new Map([[null, []]]);
  const add = (element) => {
    if (branches.has(element)) return;
    const parent = parentOf(element);
    add(parent);
    branches.get(parent).push(element);
    branches.set(element, []);
  };
  rows.forEach(add);
  const wanted = new Set(rows);
  const ordered = [];
  const visit = (parent) => {
    if (wanted.has(parent)) ordered.push(parent);
    const children = branches.get(parent);
    const shown = new Set(parent && children.length > 1 ? children.filter(isShown) : []);
    const keyOf = shown.size > 1 && shownOrder(parent, [...shown]);
    if (!keyOf) return children.forEach(visit);
    const sorted = [...shown]
      .map((child, position) => [child, keyOf(child, position)])
      .sort(([, a], [, b]) => b[0] - a[0] || b[1] - a[1]);
    for (const child of children) visit(shown.has(child) ? sorted.pop()[0] : child);
  };
  visit(null);
  return ordered;
}

// Tells two rows apart even where the fields that were asked for are the same.
function digestOf(row) {
  const links = within(row, "a[href]").map((link) => attribute(link, "href"));
  let digest = 0;
  for (const character of `${getter(Node, "textContent")(row)} ${links}`)
    digest = (Math.imul(digest, 31) + character.codePointAt(0)) | 0;
  return digest;
}

// Describes the element that holds the rows, so that the same list can be found on another page.
function describeHolder(holder) {
  if (!holder || matches(holder, "html, body")) return "";
  const describe = (one) => [tagOf(one), attribute(one, "id"), attribute(one, "class")].join(" ");
  return `${describe(holder)} in ${describe(parentOf(holder))}`;
}

// Once a script has moved on to another address, the status of the load says nothing about the page.
questions.pageStatus = () => {
  const [load] = performance.getEntriesByType("navigation");
  return load && URL.parse(load.name)?.pathname === location.pathname ? load.responseStatus : 0;
};

let lastRows = [];
questions.extracted = (_, { id, lists, visibleOnly, tracked }) => {
  const { rows: items, headings } = extraction.id === id ? extraction : { rows: new Map(), headings: new Map() };
  extraction = { rows: new Map() };
  const hidden = new Set([...items.keys()].filter((row) => !isShown(row)));
  const rows = inOrderShown([...items.keys()].filter((row) => !(visibleOnly && hidden.has(row))));
  lastRows = tracked ? rows : [];
  const pane = tracked && rows.length ? paneOfRows(rows) : null;
  const busy = document.querySelectorAll("[aria-busy=true]");
  return {
    rows: rows.map((row) => [
      lists.map((isList, index) => items.get(row).get(index) ?? (isList ? [] : null)),
      ...(tracked ? [pin(row), digestOf(row), ...placeIn(pane, row)] : []),
    ]),
    hidden: [...hidden].filter((row) => !matches(row, NEVER_DRAWN)).length,
    status: questions.pageStatus(),
    busy: [...busy].some((one) => isShown(one) && (!rows.length || pathOf(rows.at(-1)).includes(one))),
    headings: lists.map((_, index) => [...(headings.get(index)?.texts ?? [])]),
    scripted: document.scripts.length > 0,
    holder: describeHolder(rows[0] && parentOf(rows[0])),
  };
};

questions.hasEmptyList = (_, holder) =>
  findAll(document, "*").some((one) => !squeeze(one.textContent) && describeHolder(one) === holder);

// The matches of `--next`. Only a plain link has a URL.
let nextControls = [];
finders.takeNext = (element) => (nextControls.push(element), []);
questions.nextControls = () =>
  nextControls.splice(0).map((element) => {
    const CONTROL = "a, button, input, [role=button], [role=link]";
    const inner = findAll(element, CONTROL);
    const control = pathOf(element).find((one) => matches(one, CONTROL)) ?? inner[0] ?? element;
    const saysDisabled = (one) => /(^|[\s_-])disabled(\s|$)/i.test(attribute(one, "class") ?? "");
    const disabled =
      pathOf(control).some((one) => matches(one, "[aria-disabled=true], [inert]")) ||
      matches(control, ":disabled, [disabled]") ||
      [element, ...pathOf(control).slice(0, 2)].some(saysDisabled) ||
      getComputedStyle(control).pointerEvents === "none";
    const href = matches(control, "a:not([onclick])") ? attribute(control, "href")?.trim() : null;
    const url = href && href !== "#" ? URL.parse(href, document.baseURI) : null;
    return {
      usable: isShown(control) && isShown(element) && !disabled,
      url: url?.protocol.startsWith("http") ? url.href : null,
      isButton: matches(control, "button, input, [role=button], [onclick], a[href='#']"),
      name: namesOf(control)[0] ?? "",
    };
  });

questions.jsonText = () => ({
  status: questions.pageStatus(),
  type: document.contentType,
  // Chromium shows JSON and plain text in a <pre>. JSON that was sent as HTML is the body's only child.
  text: (document.querySelector("body > pre") ?? document.body)?.textContent ?? "",
});
