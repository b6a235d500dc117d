// For `expect` and `read`. asserting.py is the other half.

// A comparison with part of a text could spell out a secret in it. This runs in the comparison's own query.
finders.withoutSecrets = (root, { everywhere, hasUnknownPassword }) => {
  const scope = everywhere ? document.documentElement : root;
  const isWithin = (element) => element && (scope.contains(element) || pathOf(element).includes(scope));
  const holders = hasUnknownPassword ? findAll(document, "input").filter((one) => isPassword(one) && one.value) : [];
  if (knownSecrets) {
    const { fields, texts, attributes } = placesOf(knownSecrets);
    holders.push(...fields, ...attributes.map((one) => one.ownerElement));
    holders.push(...[...texts.keys()].map((node) => node.parentElement ?? node.parentNode.host));
  }
  // A label stands for its field.
  const control = root.closest?.("label")?.control;
  if (holders.some((one) => isWithin(one) || one === control)) throw new Error("The element holds a secret");
  return [root];
};

const PROPERTIES = { "text-content": getter(Node, "textContent"), "inner-text": getter(HTMLElement, "innerText") };
let collected = null;

// Every match is read within one query, so the page cannot change in between.
finders.collect = (element, property) => {
  if (!collected) queueMicrotask(() => (collected = null));
  (collected ??= []).push(PROPERTIES[property](element));
  return [document];
};
questions.collected = () => collected;

questions.fitsPattern = (_, [text, source, flags]) => new RegExp(source, flags).test(text);
