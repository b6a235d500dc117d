// Finds secrets wherever the page has put them. secret_guard.py is the other half.

let knownSecrets = null; // Until the server has told this document.
const secretFields = new Set(); // Those that we typed into, whatever they have made of the value since.
const DOTS = "-webkit-text-security";
// Selectors read these as text, and changing them for an instant sets nothing off.
const WORDED = /^(aria-.*|title|alt|placeholder|label)$/;

const isWorded = ({ localName, ownerElement }) =>
  WORDED.test(localName) ||
  (localName === "value" && matches(ownerElement, "input:is([type=button], [type=submit], [type=reset])"));

function keepSecret(field) {
  secretFields.add(field);
  field.style.setProperty(DOTS, "disc", "important");
}

const hasAny = (text, values) => values.some((one) => text.includes(one));
const isSecretField = (one, values) =>
  secretFields.has(one) || (matches(one, "input, textarea") && hasAny(one.value, values));

// Text nodes that hold a value or a piece of one, each with the stretches that it takes up there.
function textsWith(values, elements) {
  const found = new Map();
  for (const root of [document, ...elements.map(shadowOf).filter(Boolean)]) {
    const [walker, nodes] = [document.createTreeWalker(root, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    const text = nodes.map((node) => node.data).join("");
    for (const value of values) {
      let [index, start] = [0, 0];
      for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length)) {
        while (start + nodes[index].length <= at) start += nodes[index++].length;
        for (let [i, from] = [index, start]; from < at + value.length; from += nodes[i++].length) {
          if (!found.has(nodes[i])) found.set(nodes[i], []);
          found.get(nodes[i]).push([Math.max(0, at - from), at + value.length - from]);
        }
      }
    }
  }
  return found;
}

function placesOf(values) {
  const elements = findAll(document, "*");
  return {
    fields: elements.filter((one) => isSecretField(one, values)),
    texts: textsWith(values, elements),
    attributes: elements.flatMap((one) => [...attributesOf(one)].filter(({ value }) => hasAny(value, values))),
  };
}

questions.holdsSecret = (element, values) => {
  const editor = pathOf(element).findLast((one) => one.isContentEditable === true);
  return isSecretField(element, values) || (!!editor && hasAny(editor.textContent, values));
};

// A part of a secret that was selected could be copied or dragged. True if the page's text was selected.
function unselect(values) {
  const [selection, focused] = [getSelection(), focusedElement()];
  if (isSecretField(focused, values) && String(selection)) selection.collapseToEnd();
  if (selection.isCollapsed) return false;
  const touches = [...placesOf(values).texts.keys()].some((node) => selection.containsNode(node, true));
  if (touches) selection.collapseToEnd();
  return touches;
}

questions.beforeAction = (_, { secrets, all }) => {
  const { fields, texts } = placesOf(all);
  const isDotted = (field) => field.type === "password" || field.style.getPropertyValue(DOTS) === "disc";
  const holders = [...texts.keys()].map((node) => node.parentElement ?? node.parentNode.host);
  return {
    unselected: secrets.length > 0 && unselect(secrets),
    shows: [...fields.filter((field) => !isDotted(field)), ...holders].some(isVisible),
  };
};

// Dots do not cover what a PDF keeps beside its picture: links and, if it is tagged, names and values.
questions.keptInPdf = (_, { values, tagged }) => {
  const { fields, texts, attributes } = placesOf(values);
  if (!tagged) return attributes.some((one) => one.localName === "href");
  const holders = [...fields, ...attributes.map((one) => one.ownerElement)];
  return texts.size > 0 || holders.some((one) => !matches(one, "input[type=password], input[type=hidden]"));
};

// Whether the field's value may be part of the name of a button or a link.
function namesControl(field) {
  const references = ["aria-labelledby", "aria-describedby", "aria-owns"];
  const ids = references.flatMap((name) =>
    findAll(document, `[${name}]`).flatMap((one) => attribute(one, name).split(/\s+/)),
  );
  const isControl = (one) => matches(one, "a, button, [role~=button], [role~=link]");
  const labelsControl = (one) => one instanceof HTMLLabelElement && one.control && isControl(one.control);
  return pathOf(field)
    .filter((one) => one instanceof Element)
    .some((one) => isControl(one) || labelsControl(one) || ids.includes(attribute(one, "id")));
}

// `probed` names the attributes of which a selector may test a part; "*" stands for all.
function isProbed({ fields, attributes }, probed) {
  const names = attributes.map((one) => one.localName.toLowerCase()).filter((name) => !WORDED.test(name));
  if (fields.length) names.push("value");
  if (probed.includes("control-name") && fields.some(namesControl)) return true;
  return names.some((name) => probed.includes("*") || name.split(":").some((part) => probed.includes(part)));
}

questions.learnSecrets = (_, { values, probed }) => {
  knownSecrets = values;
  return probed.length > 0 && isProbed(placesOf(values), probed);
};

function withoutStretches(text, stretches) {
  let [kept, done] = ["", 0];
  for (const [from, to] of stretches.sort((one, other) => one[0] - other[0])) {
    if (from >= done) kept += `${text.slice(done, from)}[redacted]`;
    done = Math.max(done, to);
  }
  return kept + text.slice(done);
}

// A caller's selector runs between these two, on a page without its secrets. No page script runs before the
// query's end, where a microtask puts them back even if nothing matched.
let mask = null;
function applyMask(isOn) {
  if (mask && mask.isOn !== isOn) for (const [node, real, hidden] of mask.changes) node.nodeValue = isOn ? hidden : real;
  if (mask) mask.isOn = isOn;
}

finders.masked = (root, probed) => {
  if (!knownSecrets) return [];
  if (!mask) {
    const places = placesOf(knownSecrets);
    const hide = (text) => knownSecrets.reduce((left, value) => left.replaceAll(value, "[redacted]"), text);
    const changes = [
      ...[...places.texts].map(([node, stretches]) => [node, node.data, withoutStretches(node.data, stretches)]),
      ...places.attributes.filter(isWorded).map((one) => [one, one.value, hide(one.value)]),
    ];
    mask = { places, changes, isOn: false };
    queueMicrotask(() => {
      applyMask(false);
      mask = null;
    });
  }
  if (isProbed(mask.places, probed)) return [];
  applyMask(true);
  return [root];
};
finders.unmasked = (root) => {
  applyMask(false);
  return [root];
};

// For a picture. It goes on until `showSecrets`, as the page may redraw itself meanwhile.
let dotted = null;
function dot(values, elements) {
  if (dotted !== elements) return;
  const { fields, texts, attributes } = placesOf(values);
  const showing = [
    ...fields,
    ...[...texts.keys()].map((node) => node.parentElement ?? node.parentNode.host),
    ...attributes.map((one) => one.ownerElement).filter((one) => matches(one, "input, textarea, img, option")),
  ];
  for (const element of showing.flatMap((one) => [one, Element.prototype.closest.call(one, "select")])) {
    if (!(element?.style instanceof CSSStyleDeclaration) || element.style.getPropertyValue(DOTS) === "disc") continue;
    element.style.setProperty(DOTS, "disc", "important");
    elements.add(element);
  }
  requestAnimationFrame(() => dot(values, elements));
}

questions.hideSecrets = (_, values) => dot(values, (dotted ??= new Set()));

// False in a document that came after `hideSecrets`.
questions.showSecrets = () => {
  const wasHiding = dotted !== null;
  for (const element of dotted ?? []) {
    element.style.removeProperty(DOTS);
    if (!attribute(element, "style")) Element.prototype.removeAttribute.call(element, "style");
  }
  dotted = null;
  return wasHiding;
};

// The fields into which a person types during a handoff. They get their dots only when it ends.
const personsFields = new Set();
let personTypedHere = false;

questions.personTypes = () => {
  const field = focusedElement();
  if (isTextInput(field) || matches(field, "textarea") || field.isContentEditable === true) personsFields.add(field);
  personTypedHere ||= personsFields.size > 0;
};
questions.personTypedHere = () => personTypedHere;
questions.personsValues = () => [...personsFields].map((field) => field.value ?? field.textContent);
questions.personLeaves = () => {
  // A page may spread a pasted code over a row of boxes.
  const isBox = (field) => field.maxLength === 1;
  const boxes = [...personsFields].some(isBox) ? findAll(document, "input").filter(isBox) : [];
  [...personsFields, ...boxes].forEach(keepSecret);
  personsFields.clear();
};
