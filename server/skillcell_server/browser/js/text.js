// Text as a person sees it, and the names that an element goes by.

const BUTTON_INPUT = "input[type=submit i], input[type=button i], input[type=reset i], input[type=image i]";
const NO_TEXT_INSIDE =
  "script, style, noscript, template, select, textarea, iframe, object, video, audio, canvas";

// Drawn, but so that nobody sees it: a place to hide words that are meant for a model.
function isConcealed(element, style) {
  if (parseFloat(style.opacity) < 0.1) return true;
  if (style.position === "static") return false;
  const box = boxOf(element);
  const offPage = box.right + scrollX < 0 || box.bottom + scrollY < 0;
  const placed =
    style.position !== "relative" || parseFloat(style.left) < -999 || parseFloat(style.top) < -999;
  const clipped = style.clip === "rect(0px, 0px, 0px, 0px)" || /^inset\((50|100)%\)$/.test(style.clipPath);
  // An element that a scrolling box has moved out of view has no negative offset of its own.
  return clipped || (offPage && placed && (parseFloat(style.left) < 0 || parseFloat(style.top) < 0));
}

const isLegible = (style) =>
  style.visibility === "visible" &&
  parseFloat(style.fontSize) >= 1 &&
  (style.color !== style.backgroundColor || style.backgroundClip === "text");

function separatorOf(element, style) {
  if (tagOf(element) === "br") return "\n";
  if (style.display === "table-cell") return "\t";
  if (style.display === "contents") return "";
  if (!/^(inline|ruby)/.test(style.display)) return "\n";
  const spaced = [style.marginLeft, style.marginRight, style.paddingLeft, style.paddingRight].some(
    parseFloat,
  );
  return spaced || style.display !== "inline" ? " " : "";
}

// An icon font draws a word such as "lock" as a picture, which is no part of the word beside it.
const isIcon = (element) =>
  matches(element, "i, [aria-hidden=true], [role=img], [class*=icon i], [class*=symbol i]");

function generatedText(element, pseudo) {
  const quoted = getComputedStyle(element, pseudo).content.match(/"(?:[^"\\]|\\.)*"/g) ?? [];
  return quoted.map((text) => text.slice(1, -1)).join("");
}

// `asName` reads it as the gate must: with the labels of images and icons, generated content, and
// text that only a screen reader gets. `skip` leaves out whole elements.
function textOf(root, { asName = false, skip = () => false } = {}) {
  const pieces = [];
  const visit = (element) => {
    const style = getComputedStyle(element);
    if (style.display === "none" || (element !== root && skip(element))) return;
    if (!asName && element !== root && isConcealed(element, style)) return;
    const separator = separatorOf(element, style) || (asName && isIcon(element) ? " " : "");
    pieces.push(separator);
    if (asName) {
      if (element !== root) pieces.push(...ownLabels(element).map((label) => ` ${label} `));
      pieces.push(generatedText(element, "::before"));
    } else if (matches(element, BUTTON_INPUT) && isLegible(style)) pieces.push(element.value);
    if (!matches(element, NO_TEXT_INSIDE)) {
      const folded = matches(element, "details:not([open])");
      const readable = !folded && (asName ? style.visibility === "visible" : isLegible(style));
      const keepsBreaks = style.whiteSpaceCollapse !== "collapse";
      for (const child of childrenOf(element)) {
        if (child instanceof Element) {
          if (!folded || tagOf(child) === "summary") visit(child);
        } else if (child instanceof Text && readable) {
          pieces.push(keepsBreaks ? child.data : child.data.replace(/[ \t\r\n\f]+/g, " "));
        }
      }
    }
    if (asName) pieces.push(generatedText(element, "::after"));
    pieces.push(separator);
  };
  visit(root);
  return pieces.join("");
}

const visibleLines = (element) =>
  textOf(element)
    .split("\n")
    .map((line) => line.replace(/[ \t]+/g, (gap) => (gap.includes("\t") ? "\t" : " ")).trim())
    .filter(Boolean)
    .join("\n");

// Names that an element has apart from its content.
function ownLabels(element) {
  const labelledBy = element.ariaLabelledByElements;
  const labels = [
    Array.isArray(labelledBy) &&
      labelledBy.map((label) => attribute(label, "aria-label") ?? label.textContent).join(" "),
    attribute(element, "aria-label"),
    attribute(element, "alt"),
    matches(element, BUTTON_INPUT) && (attribute(element, "value") ?? { submit: "Submit" }[element.type]),
    matches(element, "svg") && element.querySelector("title")?.textContent,
    attribute(element, "title"),
  ];
  return labels.filter(Boolean).map(squeeze).filter(Boolean);
}

const labelsOf = (element) => (element.labels instanceof NodeList ? [...element.labels] : []);

// More than the one accessible name: a page can give "Continue" to a screen reader and "Pay" to the eye.
function namesOf(element, skip) {
  const labels = labelsOf(element).map((label) => textOf(label, { asName: true }));
  const names = [
    textOf(element, { skip }),
    ...ownLabels(element),
    ...labels,
    textOf(element, { asName: true, skip }),
  ];
  return [...new Set(names.map(squeeze).filter(Boolean))];
}
