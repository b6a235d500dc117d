// Builds the page from elements and text nodes only. No string is ever parsed as markup.

// What would hide, reorder or break text unseen. The joiners and selectors within an emoji do none of that.
const UNSEEN = new RegExp(
  String.raw`((?:(?![\t\n])(?!(?<=\p{Extended_Pictographic})\uFE0F)` +
    String.raw`(?!(?<=\p{Extended_Pictographic}\uFE0F?)\u200D\p{Extended_Pictographic})` +
    String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]){1,256})`,
  "u",
);

function textNodes(text) {
  return text
    .replaceAll("\r\n", "\n")
    .split(UNSEEN)
    .map((piece, index) => {
      if (index % 2 === 0) return document.createTextNode(piece);
      const codes = [...piece].map((unseen) => unseen.codePointAt(0).toString(16).toUpperCase());
      return h("span.unseen", codes.map((code) => `U+${code.padStart(4, "0")}`).join(" "));
    });
}

/** Replace an element's children. Arrays are flattened, and null, false and "" are left out. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child || child === 0) for (const node of textNodes(String(child))) fragment.append(node);
  }
  element.replaceChildren(fragment);
  return element;
}

/** h("button.primary", { onclick, "aria-label": "…" }, "Approve") */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** A function that fills `element` with `render(data)`, only when the data differ from last time. */
export function renderer(element, render) {
  let shown;
  return (data) => {
    const json = JSON.stringify(data);
    if (json === shown) return;
    shown = json;
    const focused = element.contains(document.activeElement) && document.activeElement.dataset.focus;
    fill(element, render(data));
    if (focused)
      element.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  };
}

/** Make `parent` hold one element for each item's id, and leave alone those that it has. True if it changed. */
export function keepInStep(parent, items, render) {
  const wanted = new Set(items.map((item) => item.id));
  const gone = [...parent.children].filter((child) => !wanted.has(child.dataset.id));
  for (const child of gone) child.remove();
  const present = new Map([...parent.children].map((child) => [child.dataset.id, child]));
  let previous = null;
  for (const item of items) {
    let element = present.get(item.id);
    if (!element) {
      element = render(item);
      element.dataset.id = item.id;
      parent.insertBefore(element, previous ? previous.nextSibling : parent.firstChild);
    }
    previous = element;
  }
  return gone.length > 0 || present.size < items.length;
}
