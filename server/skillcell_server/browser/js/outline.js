// The whole page as plain data, for `repair` to compare with another. outline.py is the other half.

const OUTLINE_TEXT = 300;
const OUTLINED_ATTRIBUTES = 24;
let outlined = new Map(); // Element to its place in the latest outline.

function outlineOf(element, parent) {
  const cut = (text) => squeeze(text).slice(0, OUTLINE_TEXT);
  const source = sourceOf(element);
  const box = boxOf(element);
  const isBrief = source.length <= 8 * OUTLINE_TEXT;
  const isField = matches(element, "input, textarea, select");
  const isNamed = isControl(element) || isTextField(element) || attribute(element, "role") !== null;
  return {
    parent,
    tag: tagOf(element),
    attributes: Object.fromEntries(
      Object.entries(questions.attributes(element))
        .filter(([name]) => name !== "style")
        .slice(0, OUTLINED_ATTRIBUTES)
        .map(([name, value]) => [name, value.slice(0, OUTLINE_TEXT)]),
    ),
    own_text: cut(ownText(element)),
    text: cut(isBrief || isField ? fieldValues(element, null).join(", ") : source),
    chosen: element instanceof HTMLSelectElement ? cut(fieldValues(element, "label").join(", ")) : "",
    names: (isNamed && isBrief ? namesOf(element) : ownLabels(element)).map(cut),
    label: cut(labelsOf(element)[0]?.textContent),
    takes_text: isTextField(element) && parentOf(element)?.isContentEditable !== true,
    shown: isShown(element),
    box: [box.left + scrollX, box.top + scrollY, box.width, box.height].map(Math.round),
  };
}

// In the document's order, or null if there are more than `most` elements.
questions.outline = (_, most) => {
  const elements = [];
  outlined = new Map();
  const visit = (element, parent) => {
    if (matches(element, "script, style, template, noscript, svg *") || elements.length > most) return;
    const place = elements.push([element, parent]) - 1;
    outlined.set(element, place);
    for (const child of childrenOf(element)) if (child instanceof Element) visit(child, place);
  };
  visit(document.documentElement, -1);
  return elements.length > most ? null : elements.map(([element, parent]) => outlineOf(element, parent));
};

let takenPlaces = [];
finders.takePlace = (element) => (takenPlaces.push(outlined.get(element) ?? -1), []);
questions.takenPlaces = () => takenPlaces.splice(0);
finders.outlined = (_, place) => [...outlined.keys()].slice(place, place + 1);
