// `extract`. Playwright resolves the selectors, and the elements pass through these finders on the way.

let extraction = { rows: new Map() };

function fieldValue(element, name) {
  if (isPassword(element) && [null, "value"].includes(name)) return "[redacted]";
  if (name === null)
    return matches(element, "input, textarea, select")
      ? element.value
      : squeeze(isVisible(element) ? textOf(element) : element.textContent);
  const value = attribute(element, name);
  return value !== null && ["href", "src"].includes(name)
    ? (URL.parse(value, document.baseURI)?.href ?? value)
    : value;
}

// All rows and fields are read within one query, so a page that redraws itself cannot mix them up.
finders.beginRow = (row, id) => {
  if (extraction.id !== id) extraction = { id, rows: new Map() };
  extraction.rows.set(row, (extraction.item = new Map()));
  return []; // Playwright would sort the row among its siblings, once for each field.
};
finders.takeField = (element, [index, name]) => {
  if (!extraction.item.has(index)) extraction.item.set(index, fieldValue(element, name));
  return [];
};
questions.extracted = (_, [id, fieldCount]) => {
  const items = extraction.id === id ? [...extraction.rows.values()] : [];
  extraction = { rows: new Map() };
  return items.map((item) => Array.from({ length: fieldCount }, (_, index) => item.get(index) ?? null));
};
