// Walking the tree as it is drawn, and keeping hold of elements between calls.

// A form's fields shadow its members even in an isolated world (<input name="parentNode">), so
// whatever may be a form is read through the prototypes.
const getter = (type, name) => {
  const get = Object.getOwnPropertyDescriptor(type.prototype, name).get;
  return (node) => get.call(node);
};
const parentNodeOf = getter(Node, "parentNode");
const childNodesOf = getter(Node, "childNodes");
const isConnected = getter(Node, "isConnected");
const tagOf = getter(Element, "localName");
const openRootOf = getter(Element, "shadowRoot");
const openSlotOf = getter(Element, "assignedSlot");
const attributesOf = getter(Element, "attributes");
const fieldsOf = getter(HTMLFormElement, "elements");
const attribute = (element, name) => Element.prototype.getAttribute.call(element, name);
const matches = (element, selector) => Element.prototype.matches.call(element, selector);
const boxOf = (element) => Element.prototype.getBoundingClientRect.call(element);
const treeOf = (node) => Node.prototype.getRootNode.call(node);
const squeeze = (text) => (text ?? "").replace(/\s+/g, " ").trim();

// Host to closed shadow root, or to null where there is none. closed_roots.py fills it.
const closedRoots = new WeakMap();
const shadowOf = (element) => openRootOf(element) ?? closedRoots.get(element);

function parentOf(element) {
  const parent = parentNodeOf(element);
  const closedSlots = closedRoots.get(parent)?.querySelectorAll("slot") ?? [];
  const slot = openSlotOf(element) ?? [...closedSlots].find((one) => one.assignedNodes().includes(element));
  if (slot) return slot;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

function childrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length ? assigned : childNodesOf(shadowOf(element) ?? element);
}

// The element and its ancestors, innermost first: the way that an event bubbles.
function pathOf(element) {
  const path = [];
  for (let node = element; node; node = parentOf(node)) path.push(node);
  return path;
}

// Descendants that match, in shadow roots too.
function findAll(root, selector, found = []) {
  const isElement = root instanceof Element;
  if (isElement && shadowOf(root)) findAll(shadowOf(root), selector, found);
  for (const element of isElement
    ? Element.prototype.querySelectorAll.call(root, "*")
    : root.querySelectorAll("*")) {
    if (matches(element, selector)) found.push(element);
    if (shadowOf(element)) findAll(shadowOf(element), selector, found);
  }
  return found;
}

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

function isVisible(element) {
  const box = boxOf(element);
  return box.width > 0 && box.height > 0 && getComputedStyle(element).visibility === "visible";
}

// A pin names one element of one document, whatever the page does to its attributes or position.
const documentId = crypto.getRandomValues(new Uint32Array(2)).join("-");
const pinned = new Map();
const pins = new WeakMap();

function pin(element) {
  if (!pins.has(element)) {
    pins.set(element, `${documentId}-${pinned.size}`);
    pinned.set(pins.get(element), new WeakRef(element));
  }
  return pins.get(element);
}

// Throws, since an empty result would have Playwright wait for what cannot come back.
finders.pinned = (_, id) => {
  const element = pinned.get(id)?.deref();
  if (!element || !isConnected(element)) throw new Error("The element has left the page");
  return [element];
};
finders.self = (root) => [root];
finders.document = () => [document];
finders.body = () => [document.body ?? document.documentElement].filter(Boolean);
