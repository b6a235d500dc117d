// What a selector could have meant. nearest.py ranks these, once secrets are out of them.

const MOST_DESCRIBED = 1500;
const LONGEST_WORDS = 120;
const NAMING_ATTRIBUTE = /^(id|class|name|type|role|for|aria-label|placeholder|title|alt|data-(test|test-?id|cy|qa))$/;
const OPERABLE = "a, button, input, select, textarea, summary, iframe, [role], [contenteditable]";

questions.describedElements = (_, { secrets }) => {
  const all = findAll(document.body ?? document.documentElement, "*");
  // A secret may be split over several elements, and no piece of it would be recognised later.
  const holders = [...textsWith(secrets, all).keys()].map((node) => node.parentElement ?? node.parentNode.host);
  const withSecret = new Set(holders.flatMap(pathOf));
  const wordsOf = (element) => {
    if (withSecret.has(element) || element.isContentEditable === true) return "";
    if (matches(element, BUTTON_INPUT)) return squeeze(element.value);
    if (matches(element, "input, select, textarea")) {
      const [label] = labelsOf(element);
      return label && !withSecret.has(label) ? squeeze(textOf(label)) : "";
    }
    return matches(element, OPERABLE) || ownText(element) ? squeeze(textOf(element)) : "";
  };
  const shown = all.filter((one) => !matches(one, "script, style, template, noscript, svg *, option, br"));
  const [described, seen] = [[], new Set()];
  for (const element of new Set([...shown.filter((one) => matches(one, OPERABLE)), ...shown])) {
    const named = [...attributesOf(element)].filter(
      ({ localName, value }) => NAMING_ATTRIBUTE.test(localName) && value && value.length <= LONGEST_WORDS,
    );
    const words = wordsOf(element);
    const entry = {
      tag: tagOf(element).length <= LONGEST_WORDS ? tagOf(element) : "*",
      attributes: Object.fromEntries(named.slice(0, 12).map((one) => [one.localName, one.value])),
      text: words.length <= LONGEST_WORDS ? words : "",
      hidden: !isVisible(element),
    };
    const key = JSON.stringify(entry);
    if (!seen.has(key) && seen.add(key) && described.push(entry) === MOST_DESCRIBED) break;
  }
  return described;
};
