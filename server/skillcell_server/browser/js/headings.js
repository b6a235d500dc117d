// The heading of the column that an element stands in, or the label beside it. headings.py does the same
// for fetched pages.

const LONGEST_HEADING = 80;

const spanOf = (cell) => Number(/^[1-9]\d{0,2}$/.exec(attribute(cell, "colspan"))?.[0] ?? 1);

function headerOf(table) {
  const lines = [...table.querySelectorAll(":scope > thead > *")];
  if (lines.length) return lines.reduce((a, b) => (b.children.length > a.children.length ? b : a));
  const first = table.querySelector("tr, [role=row]");
  const cells = [...(first?.children ?? [])];
  return cells.length > 1 && cells.every((one) => matches(one, "th, [role=columnheader]")) ? first : null;
}

// Code within a heading is often the same in each, and would leave no room for the words that differ.
const withoutCode = (node) =>
  node instanceof Element ? (matches(node, "script, style") ? "" : [...node.childNodes].map(withoutCode).join("")) : node instanceof Text ? node.data : "";

const labelText = (label) => [...squeeze(withoutCode(label))].slice(0, LONGEST_HEADING).join("");

// Its text, and whether it is a label of that row alone.
function headingOf(element, row) {
  const cell = pathOf(element).find((one) => matches(one, "td, th, dd, [role=cell], [role=gridcell]"));
  const line = cell?.parentElement;
  if (!line) return ["", false];
  const before = [];
  for (let one = cell; (one = one.previousElementSibling); ) before.push(one);
  const isDefinition = matches(cell, "dd");
  const table = pathOf(line).find((one) => matches(one, "table, [role=table], [role=grid], [role=treegrid]"));
  const header = !isDefinition && table && headerOf(table);
  if (header && header !== line) {
    let offset = before.reduce((sum, one) => sum + spanOf(one), 0);
    return [labelText([...header.children].find((one) => (offset -= spanOf(one)) < 0)), false];
  }
  // Where the line is itself the row, its first cell is data.
  const mayHaveLabel = isDefinition || (line !== row && pathOf(line).includes(row));
  // In a line of two plain cells, the first is the label.
  const isPair = matches(line, "tr") && line.children.length === 2;
  const label = mayHaveLabel ? before.find((one) => isPair || matches(one, "th, dt")) : null;
  return [labelText(label), Boolean(label)];
}
