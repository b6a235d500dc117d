// Finding the pane that scrolls, for `scroll` and `extract --scroll`.

const pageScroller = () => document.scrollingElement ?? document.documentElement;
const scrollTopOf = getter(Element, "scrollTop");
const scrollHeightOf = getter(Element, "scrollHeight");
const clientHeightOf = getter(Element, "clientHeight");
const scrollRange = (element) => scrollHeightOf(element) - clientHeightOf(element);

const isPane = (element) =>
  element !== pageScroller() &&
  scrollRange(element) > 1 &&
  /auto|scroll/.test(getComputedStyle(element).overflowY) &&
  // Unless <html> has an overflow of its own, the body's belongs to the page.
  (element !== document.body || getComputedStyle(document.documentElement).overflowY !== "visible");

const paneAround = (element) => pathOf(element).slice(1).find(isPane) ?? pageScroller();
const paneOfRows = (rows) => paneAround(rows[rows.length >> 1]);
const topOf = (pane) => (pane === pageScroller() ? 0 : boxOf(pane).top);

// Whether it moved.
function scrollPane(pane, top) {
  const before = scrollTopOf(pane);
  Element.prototype.scrollTo.call(pane, { top, behavior: "instant" });
  return Math.abs(scrollTopOf(pane) - before) >= 1;
}

// The row's offset in all that the pane scrolls, and its height. A row that does not scroll has no offset.
function placeIn(pane, row) {
  const box = boxOf(row);
  const path = pathOf(row);
  const stays =
    (pane !== pageScroller() && !path.includes(pane)) ||
    [row, ...path.filter((one) => matches(one, "thead, tfoot"))].some((one) =>
      /sticky|fixed/.test(getComputedStyle(one).position),
    );
  return [stays || !box.height ? null : box.top - topOf(pane) + scrollTopOf(pane), box.height];
}

questions.scrollRowsToStart = () => {
  if (!lastRows.length) return false;
  const pane = paneOfRows(lastRows);
  if (pane !== pageScroller()) Element.prototype.scrollIntoView.call(pane, { block: "nearest", behavior: "instant" });
  return scrollPane(pane, 0);
};

// Brings the last row to the top, where even a virtual list still draws it: so no row can be passed over.
questions.scrollRowsOn = () => {
  const rows = lastRows.filter(isConnected);
  const pane = rows.length ? paneOfRows(rows) : mainPane();
  const [now, screen] = [scrollTopOf(pane), clientHeightOf(pane)];
  const placed = rows.map((row) => [row, placeIn(pane, row)[0]]).filter(([, top]) => top !== null);
  // An empty row may be filled in only once it has been in view.
  const unfilled = placed.find(([row, top]) => top > now + screen && !squeeze(row.textContent));
  const top = (unfilled ?? placed.at(-1))?.[1] ?? 0;
  return scrollPane(pane, top > now + 2 ? top - 1 : now + screen * 0.8);
};

function areaInView(element) {
  const { left, right, top, bottom } = boxOf(element);
  const overlap = (from, to, size) => Math.max(0, Math.min(to, size) - Math.max(from, 0));
  return overlap(left, right, innerWidth) * overlap(top, bottom, innerHeight);
}

function largestPane(root) {
  const panes = findAll(root, ":not(textarea, select)").filter((one) => isPane(one) && isVisible(one));
  return panes.sort((a, b) => areaInView(b) - areaInView(a))[0];
}

// The page, unless it has no more to scroll than its margins and a pane has.
function mainPane() {
  const range = scrollRange(pageScroller());
  const pane = range < 100 && largestPane(document);
  return pane && scrollRange(pane) > range ? pane : pageScroller();
}

questions.scroll = (root) => {
  let pane;
  if (root instanceof Element) {
    if (!isShown(root)) return "hidden";
    Element.prototype.scrollIntoView.call(root, { block: "end", behavior: "instant" });
    pane = root;
  } else pane = mainPane();
  if (scrollPane(pane, scrollHeightOf(pane))) return "moved";
  return scrollRange(pane) > 1 ? "at the end" : "fits";
};
