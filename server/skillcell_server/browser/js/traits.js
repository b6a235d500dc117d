// What a lasting selector can be made of.

function positionalSelector(element) {
  const steps = [];
  for (let node = element; node; ) {
    const parent = parentNodeOf(node);
    const twins = [...childNodesOf(parent)].filter(
      (one) => one instanceof Element && tagOf(one) === tagOf(node),
    );
    steps.unshift(
      CSS.escape(tagOf(node)) + (twins.length > 1 ? `:nth-of-type(${twins.indexOf(node) + 1})` : ""),
    );
    node = parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
  }
  return steps.join(" > ");
}

const RECORD = "tr, li, article, [role=row], [role=listitem]";
const REGION = "section, fieldset, form, dialog, nav, [role=dialog], [role=group], [role=region]";
const CAPTION = "label, legend, caption, summary, dt, th, h1, h2, h3, h4, h5, h6, [role=heading]";
const BADGE = /badge|count|label|pill|bubble|total|unread|num/i;
const MOST_SEARCHED = 400;

const ownText = (element) =>
  squeeze([...childNodesOf(element)].find((one) => one instanceof Text && one.data.trim())?.data);

// Texts that `:text-is()` can find, and that are neither a time nor something a person typed.
function textsIn(holder, isLeftOut) {
  const changes = (one) => matches(one, "time, [datetime], textarea, option") || one.isContentEditable === true;
  const shown = findAll(holder, "*")
    .slice(0, MOST_SEARCHED)
    .filter((one) => ownText(one) && ownText(one).length <= 80 && !isLeftOut(one))
    .filter((one) => isVisible(one) && !pathOf(one).some(changes));
  const isCaption = (one) => pathOf(one).slice(0, 3).some((part) => part !== holder && matches(part, CAPTION));
  return [...new Set([...shown.filter(isCaption), ...shown].map(ownText))].slice(0, 6);
}

// The element's ancestors, nearest first, each with the texts that it adds around the element.
function holdersOf(element) {
  const path = pathOf(element).filter((one) => !matches(one, "html, body"));
  return path.slice(1, 16).map((holder, index) => ({
    tag: CSS.escape(tagOf(holder)),
    attributes: questions.attributes(holder),
    isRecord: matches(holder, RECORD),
    isRegion: matches(holder, REGION),
    texts: textsIn(holder, (one) => pathOf(one).includes(matches(holder, `${RECORD}, ${REGION}`) ? element : path[index])),
  }));
}

questions.traits = (element) => {
  const holdsInput = isTextField(element) || element.isContentEditable === true;
  const isBadge = (one) => matches(one, "sup, small") || BADGE.test(attribute(one, "class") ?? "");
  return {
    tag: CSS.escape(tagOf(element)),
    attributes: questions.attributes(element),
    label: squeeze(labelsOf(element)[0]?.textContent),
    text: holdsInput ? "" : squeeze(element.textContent),
    texts: holdsInput ? [] : textsIn(element, () => false),
    captions: findAll(element, `${CAPTION}, b, strong`).slice(0, MOST_SEARCHED).map(ownText),
    badges: findAll(element, "*").slice(0, MOST_SEARCHED).filter(isBadge).map(ownText),
    holders: holdersOf(element),
    position: positionalSelector(element),
  };
};
