// The answers of the commands that read a page.

const elementOf = (root) => (root instanceof Document ? (root.body ?? root.documentElement) : root);
const within = (root, selector) => [
  ...(root instanceof Element && matches(root, selector) ? [root] : []),
  ...findAll(root, selector),
];
const withoutEmpty = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value));
const SECRET_NAME = /csrf|xsrf|token|secret|passw|senha|credential|session|api.?key/i;

questions.text = (root) => (elementOf(root) ? visibleLines(elementOf(root)) : "");

// The HTML as it is drawn: a shadow root's content in place of its host's, and slots filled.
questions.drawnHtml = (root) => {
  const inert = document.implementation.createHTMLDocument(); // Copies made here load and run nothing.
  const copy = (node) => {
    if (!(node instanceof Element) || tagOf(node) === "template") return [inert.importNode(node, true)];
    if (tagOf(node) === "noscript") return [];
    const children = [...childrenOf(node)].flatMap(copy);
    if (node instanceof HTMLSlotElement) return children;
    const element = inert.importNode(node, false);
    for (const child of children) Node.prototype.appendChild.call(element, child);
    return [element];
  };
  if (root instanceof Element) return copy(root)[0]?.innerHTML ?? "";
  return (document.doctype ? "<!DOCTYPE html>" : "") + copy(document.documentElement)[0].outerHTML;
};

questions.links = () =>
  findAll(document, "a[href], area[href]")
    .map((link) => [
      squeeze(link.textContent) || (namesOf(link)[0] ?? ""),
      URL.parse(attribute(link, "href"), document.baseURI)?.href,
    ])
    .filter(([text, url]) => text && url);

function describeField(field) {
  const concealed =
    isPassword(field) || secretFields.has(field) || SECRET_NAME.test(`${field.name} ${field.id}`);
  return withoutEmpty({
    tag: tagOf(field),
    type: field.type,
    name: field.name,
    id: field.id,
    placeholder: field.placeholder,
    required: field.required,
    value: concealed ? "[redacted]" : field.value,
    options:
      field.options && [...field.options].map((option) => ({ value: option.value, text: option.text })),
  });
}

questions.forms = () =>
  findAll(document, "form").map((form, index) => ({
    index,
    ...withoutEmpty({
      action: getter(HTMLFormElement, "action")(form),
      method: getter(HTMLFormElement, "method")(form),
      id: attribute(form, "id"),
    }),
    fields: [...fieldsOf(form)]
      .filter((field) => matches(field, "input, select, textarea"))
      .map(describeField),
  }));

questions.attributes = (element) =>
  Object.fromEntries(
    [...attributesOf(element)].map(({ name, value }) => [
      name,
      name === "value" && (isPassword(element) || secretFields.has(element)) ? "[redacted]" : value,
    ]),
  );

questions.css = (element, property) => getComputedStyle(element).getPropertyValue(property);
questions.isFocused = (element) => matches(element, ":focus") || treeOf(element).activeElement === element;

const describeImage = (image, index) => ({
  index,
  src: image.src,
  srcset: image.srcset,
  currentSrc: image.currentSrc,
  alt: image.alt,
  width: image.width,
  height: image.height,
  naturalWidth: image.naturalWidth,
  naturalHeight: image.naturalHeight,
  loading: image.loading,
  dataSrc: image.dataset.src ?? image.dataset.lazySrc ?? "",
  visible: isVisible(image),
});

const describePlayer = (player, index) => ({
  index,
  src: player.src,
  currentSrc: player.currentSrc,
  duration: Number.isFinite(player.duration) ? player.duration : 0,
  sources: [...player.querySelectorAll("source")].map(({ src, type }) => ({ src, type })),
  ...(player instanceof HTMLVideoElement && {
    poster: player.poster,
    width: player.videoWidth,
    height: player.videoHeight,
  }),
});

const backgroundsIn = (root) =>
  within(root, "*")
    .flatMap((element) =>
      [...getComputedStyle(element).backgroundImage.matchAll(/url\("(?!data:)(.*?)"\)/g)].map(([, url]) => ({
        url,
        element: tagOf(element),
      })),
    )
    .map((background, index) => ({ index, ...background }));

questions.media = (root, kinds) => {
  const list = (kind, make) => (kinds.includes(kind) ? make() : []);
  const media = {
    images: list("images", () => within(root, "img").map(describeImage)),
    videos: list("videos", () => within(root, "video").map(describePlayer)),
    audio: list("audio", () => within(root, "audio").map(describePlayer)),
    backgroundImages: list("images", () => backgroundsIn(root)),
  };
  return { ...media, total: Object.values(media).flat().length };
};

questions.mediaSource = (element) =>
  element.currentSrc ||
  element.src ||
  (typeof element.href === "string" && element.href) ||
  element.querySelector?.("source")?.src;

questions.data = () => {
  const metas = [...document.querySelectorAll("meta[content]")].map((meta) => [
    attribute(meta, "property") ?? meta.name,
    meta.content,
  ]);
  const prefixed = (prefix) =>
    Object.fromEntries(
      metas
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, value]) => [key.slice(prefix.length), value]),
    );
  const parse = (script) => {
    try {
      return [JSON.parse(script.textContent)];
    } catch {
      return [];
    }
  };
  return {
    jsonLd: [...document.querySelectorAll('script[type="application/ld+json"]')].flatMap(parse),
    openGraph: prefixed("og:"),
    twitterCards: prefixed("twitter:"),
    meta: withoutEmpty({
      canonical: document.querySelector("link[rel=canonical]")?.href,
      ...Object.fromEntries(metas.filter(([key]) => ["description", "keywords", "author"].includes(key))),
      title: document.title,
    }),
  };
};

questions.timings = () => {
  const [load] = performance.getEntriesByType("navigation");
  return (
    load && {
      dns: load.domainLookupEnd - load.domainLookupStart,
      tcp: load.connectEnd - load.connectStart,
      ssl: load.secureConnectionStart && load.connectEnd - load.secureConnectionStart,
      ttfb: load.responseStart - load.requestStart,
      download: load.responseEnd - load.responseStart,
      domParse: load.domInteractive - load.responseEnd,
      domReady: load.domContentLoadedEventEnd,
      load: load.loadEventEnd,
      total: load.loadEventEnd || load.domContentLoadedEventEnd,
    }
  );
};

function matchedRules(element) {
  const rulesOf = (holder) => {
    try {
      return [...holder.cssRules];
    } catch {
      return []; // a style sheet from another origin
    }
  };
  const applies = (rule) => !(rule instanceof CSSMediaRule) || matchMedia(rule.conditionText).matches;
  const search = (holder) =>
    rulesOf(holder)
      .filter(applies)
      .flatMap((rule) => {
        if (rule instanceof CSSStyleRule) return matches(element, rule.selectorText) ? [rule.cssText] : [];
        return rule instanceof CSSGroupingRule ? search(rule) : [];
      });
  const inline = attribute(element, "style");
  return [...[...treeOf(element).styleSheets].flatMap(search), ...(inline ? [`[style] { ${inline} }`] : [])];
}

questions.inspect = (element, properties) => {
  const style = getComputedStyle(element);
  const sides = (pattern) =>
    ["top", "right", "bottom", "left"]
      .map((side) => style.getPropertyValue(pattern.replace("*", side)))
      .join(" ");
  const { width, height } = boxOf(element);
  return {
    tag: tagOf(element),
    size: [width, height].map(Math.round),
    box: { margin: sides("margin-*"), border: sides("border-*-width"), padding: sides("padding-*") },
    rules: matchedRules(element),
    styles: Object.fromEntries(
      (properties ?? [...style]).map((name) => [name, style.getPropertyValue(name)]),
    ),
  };
};

questions.storage = () => ({
  localStorage: Object.fromEntries(Object.entries(localStorage)),
  sessionStorage: Object.fromEntries(Object.entries(sessionStorage)),
});
questions.store = (_, [key, value]) => localStorage.setItem(key, value);
questions.sessionEntries = () => [origin, origin === "null" ? [] : Object.entries(sessionStorage)];

// "rests" for a page that waits for a person, or has no way to move on by itself.
questions.signInStop = () => {
  const asks = findAll(document, "input").some((field) => (isTextInput(field) || isPassword(field)) && isVisible(field));
  const mayMove = document.readyState === "loading" || document.querySelector("script, [onload], meta[http-equiv=refresh i]");
  return asks || !mayMove ? "rests" : "may move";
};
