// What a page shows of how an action ended, and where its lists go on. For the `expect-` commands and skillify.

const lastingName = (name) => /^[A-Za-z][\w-]*$/.test(name) && !/\d{2}|\d[a-z]|\d$|^(css|sc|jsx)-/i.test(name);
const PASSING_STATE = /(^|-)(show|shown|showing|fade|in|visible|active|selected|open|new|odd|even|first|last|enter|appear)$|anim|transition|^tw-/i;
const lastingClasses = (element) =>
  (attribute(element, "class") ?? "").split(/\s+/).filter((name) => lastingName(name) && !PASSING_STATE.test(name));
const withClasses = (element, most) => [CSS.escape(tagOf(element)), ...lastingClasses(element).slice(0, most)].join(".");
const lastingId = (element) => (lastingName(attribute(element, "id") ?? "") ? `#${attribute(element, "id")}` : "");
const shownMatches = (selector) => [...document.querySelectorAll(selector)].filter(isVisible);
const wordsShown = (element) => squeeze(visibleLines(element));
const insideOf = (element, selector) => Element.prototype.closest.call(element, selector);

const MAY_BE_NOTICE = ["error", "invalid", "danger", "fail", "success", "alert", "flash", "message", "toast", "noti", "warn", "snack"]
  .flatMap((word) => [`[class*=${word} i]`, `[id*=${word} i]`])
  .concat("[role=alert]", "[role=status]", "[aria-invalid=true]", "[class*=message i] > li")
  .join();
const ALERT = ["alert", "flash", "toast", "snackbar", "notice", "messagelist"]
  .map((word) => `[class*=${word} i]:not(html, body, main), #${word}`)
  .concat("[role=alert]", "[role=alertdialog]", ".notification", "ul.messages")
  .join();
const NOTICE_BOX = /\b(alert|flash|messages?|messagelist|toast|toastify|notice|notification|snackbar|callout|banner|status|text|help)\b/;

function noticeKind(element) {
  const names = ["class", "id", "role"].map((name) => attribute(element, name) ?? "").join(" ");
  const words = names.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[-_]/g, " ").toLowerCase();
  if (/\b(no|without) errors?\b|\berror boundary\b/.test(words)) return "";
  if (/\b(errors?|errorlist|errornote|invalid)\b/.test(words)) return "error";
  const isBox = NOTICE_BOX.test(words.replace(/\b(text|help)\b/g, "")) || matches(element, "[class*=message i] > li");
  if (/\b(danger|negative|critical|failure|failed)\b/.test(words) && NOTICE_BOX.test(words)) return "error";
  if (/\b(success|positive)\b/.test(words) && !/\b(badge|label|tag|btn|button|icon)\b/.test(words)) return "success";
  return isBox ? "notice" : "";
}

function pageNotices() {
  const found = [];
  for (const element of shownMatches(MAY_BE_NOTICE).slice(0, 300)) {
    if (matches(element, "[aria-invalid=true]")) {
      const label = squeeze(labelsOf(element)[0]?.textContent) || attribute(element, "name") || "A field";
      found.push({ element, kind: "error", text: `${label} is marked as invalid`, selector: "" });
      continue;
    }
    // A table's rows and a code sample may be about errors without being one.
    if (insideOf(element, "a, button, pre, code, [contenteditable]") || matches(element, "html, body, main, form, input, tr, td")) continue;
    const kind = noticeKind(element);
    const isData = insideOf(element, "td") && !(kind === "error" && insideOf(element, "td").querySelector("input, select, textarea"));
    const text = kind && !isData ? wordsShown(element) : "";
    const selector = lastingClasses(element).length ? withClasses(element, 4) : lastingId(element);
    if (text) found.push({ element, kind, text, selector });
  }
  const holdsAnother = (outer) =>
    found.some((one) => one !== outer && outer.element.contains(one.element) && (one.kind === outer.kind || outer.kind === "notice"));
  const described = ({ element, kind, text, selector }) => ({ kind, text, selector, isAlert: !!insideOf(element, ALERT) });
  return found.filter((one) => !holdsAnother(one)).slice(0, 30).map(described);
}

// For each line: null unless it stands in an item of a list, and otherwise the lines of that item's neighbours
// and its own other lines. A table's row is always data, and gives none.
questions.rowNeighbours = (_, lines) =>
  lines.map((line) => {
    const holds = (one) => squeeze(one.textContent).includes(squeeze(line)) && isVisible(one);
    let element = document.body;
    for (let inner; (inner = [...childNodesOf(element)].find((one) => one instanceof Element && holds(one))); ) element = inner;
    for (const item of pathOf(element).slice(0, 6)) {
      if (matches(item, "body, form, :has(textarea, select, input:not([type=checkbox i], [type=hidden i], [type=submit i]))")) break;
      if (matches(item, "tr, [role=row]") && item.children.length > 1) return [];
      const isAlike = (one) => one && tagOf(one) === tagOf(item) && attribute(one, "class") === attribute(item, "class");
      const alike = [item.previousElementSibling, item.nextElementSibling].filter(isAlike);
      if (!matches(item, "li, article, [role=listitem]") && !(alike.length && attribute(item, "class"))) continue;
      const near = [item, ...alike].flatMap((one) => visibleLines(one).split("\n", 20)).filter((one) => one !== line);
      if (near.length) return near;
    }
    return null;
  });

const mainHeading = () => shownMatches("h1").map(wordsShown).findLast(Boolean) ?? "";

function offersSignIn() {
  const saying = (words) => (one) => words.test(squeeze(one.textContent));
  const signsOut = [...document.querySelectorAll("a, button")].some(saying(/^((sign|log) ?(out|off)|sair)$/i));
  return !signsOut && shownMatches("a[href], button").some(saying(/^((sign|log) ?(in|on)|entrar)$/i));
}

questions.pageView = () => ({
  status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
  loading: document.readyState === "loading",
  heading: mainHeading(),
  title: squeeze(document.title),
  passwords: findAll(document, "input[type=password i]").filter(isVisible).length,
  offersSignIn: offersSignIn(),
  notices: pageNotices(),
  lines: document.body ? visibleLines(document.body).split("\n", 3000) : [],
});

const NEXT_WORDS = /^((next( page( \(.+\))?| \d+( \w+)?)?|older( \w+)?|load (\d+ )?more( \w+)?|(show |view |see )?more (results|items|posts|products)|carregar mais|pr[oó]xim[ao]( p[aá]gina)?|seguinte|siguiente|suivant|weiter)[-=\s.›»>→…⇒▶►▸❯⟩]*|[›»>→…]|\.{3})$/i;
// A link within a table is a row's own, unless it asks for another page.
const ASKS_FOR_A_PAGE = /[?&](p|pg|[^=&]*(page|offset|start|skip)[^=&]*)=\d/i;
// Or unless it has a line of the table to itself. A bare arrow there may unfold the row above.
const isInPagerLine = (control) => /[a-z]/i.test(wordsOn(control)) && insideOf(control, "td, th")?.matches("[colspan]:not([colspan='1']):only-child");
const wordsOn = (control) => squeeze(matches(control, "input") ? control.value : control.textContent);

// The control that leads to a list's next page, as a selector that matches only it.
function nextControl() {
  const usable = shownMatches("a[href], button, input[type=submit i], input[type=button i]").filter(
    (one) =>
      !insideOf(one, ":disabled, .disabled, [aria-disabled=true]") &&
      (!insideOf(one, "tbody") || ASKS_FOR_A_PAGE.test(attribute(one, "href") ?? "") || isInPagerLine(one)) &&
      one.href !== location.href,
  );
  const described = (element, selector) => ({ selector, url: element.href ?? "" });
  const byRel = usable.find((one) => matches(one, "a[rel~=next]"));
  if (byRel) return described(byRel, "a[rel~=next]");
  for (const one of usable) {
    const [label, text] = [attribute(one, "aria-label") ?? "", wordsOn(one)];
    if (/^(go to )?(the )?next( page)?$/i.test(label)) return described(one, `${tagOf(one)}[aria-label=${JSON.stringify(label)}]`);
    // What stands in brackets is the next page's first row, so it differs on each page.
    const name = /\(/.test(text) ? "/^next page \\(/i" : JSON.stringify(text);
    if (text && NEXT_WORDS.test(text)) return described(one, `role=${one.href ? "link" : "button"}[name=${name}]`);
  }
  for (const current of shownMatches("[aria-current], [class*=current], .active, .this-page")) {
    const [number, after] = [squeeze(current.textContent), current.nextElementSibling];
    const link = usable.find((one) => after?.contains(one));
    if (!link || !/^\d+$/.test(number) || squeeze(link.textContent) !== String(Number(number) + 1)) continue;
    const name = [...current.classList].find((one) => /current|^active$|^this-page$/.test(one));
    const holder = withClasses(insideOf(current.parentElement, "[class]") ?? current.parentElement, 1);
    const way = link === after ? tagOf(link) : `${tagOf(after)} ${tagOf(link)}`;
    return described(link, `${holder} ${name ? `.${CSS.escape(name)}` : "[aria-current]"} + ${way}`);
  }
  // A pager whose current page is marked only by being no link.
  const second = usable.find((one) => squeeze(one.textContent) === "2" && /[?&/](p|pg|page\w*|offset|start)[=/]\d/i.test(one.href ?? ""));
  const item = second && (second.previousElementSibling ? second : second.parentElement);
  const current = item?.previousElementSibling;
  if (current && squeeze(current.textContent) === "1" && !current.matches("a[href], :has(a[href])")) {
    const way = item === second ? `${withClasses(current, 1)} + a` : `${tagOf(current)}:not(:has(a[href])) + ${tagOf(item)} a`;
    return described(second, `${withClasses(item.parentElement, 1)} > ${way}`);
  }
  return { selector: "", url: "" };
}

questions.nextControl = nextControl;

// What would still be on a list's page if it had no rows: its search field, or what holds the list.
questions.listPage = (firstRow) => {
  const asked = new URLSearchParams(location.search);
  const fields = shownMatches("input:is([type=search i], [type=text i], :not([type]))");
  const field = fields.find((one) => asked.has(one.name) || one.value) ?? fields.find((one) => one.type === "search");
  const holders = pathOf(firstRow).slice(1).filter((one) => !matches(one, "table, tbody, ul, ol, body, html"));
  const holder = holders.slice(1).map(lastingId).find(Boolean) ?? (holders.some((one) => matches(one, "main")) ? "main" : "");
  const search = field?.name ? `input[name=${JSON.stringify(field.name)}]` : field && lastingId(field) ? `input${lastingId(field)}` : "";
  return { ...nextControl(), search, holder, heading: mainHeading() };
};

// Where two addresses of one shape differ, or null.
function varyingParts(one, other) {
  const [mine, theirs] = [one, other].map((url) => url.split(/[/?&#]/));
  const parts = mine.filter((part, index) => part !== theirs[index]);
  return mine.length === theirs.length && parts.length && parts.length <= 2 ? parts : null;
}

// For the link of a list's row: the parts of its address that tell it from the others, and in the first row a
// selector for that link in each row.
function asRowLink(link) {
  if (!link?.href || insideOf(link, "nav, aside, footer, thead, [role=navigation], [role=menu], [role=tablist], [role=listbox], [class*=pagina], [class*=breadcrumb]")) return null;
  const path = pathOf(link);
  for (const [depth, row] of path.slice(0, 8).entries()) {
    if (!row.parentElement || matches(row, "td, th, body")) continue;
    const inner = path.slice(0, depth).reverse().map((one) => withClasses(one, 1));
    const rowName = matches(row, "tr, li") ? tagOf(row) : withClasses(row, 1);
    const linkOf = (one) => (depth ? one.querySelector(`:scope > ${inner.join(" > ")}`) : one);
    const rows = [...row.parentElement.children].filter((one) => matches(one, rowName) && linkOf(one)?.href);
    const parts = rows.filter((one) => one !== row).map((one) => varyingParts(link.href, linkOf(one).href));
    const alone = rows.length === 1 && matches(row, "tbody > tr, li, article") && /\d/.test(link.pathname + link.search);
    if (!alone && !(parts.length && parts.every(Boolean))) continue;
    const own = [...new Set(alone ? link.pathname.concat(link.search).split(/[/?&]/).filter((part) => /\d/.test(part)) : parts.flat())];
    if (rows[0] !== row || linkOf(row) !== link) return { parts: own };
    const anchor = path.slice(depth + 1).map(lastingId).find(Boolean) ?? "";
    const list = lastingId(row.parentElement) || `${anchor} ${withClasses(row.parentElement, 1)}`.trim();
    const ways = [inner.slice(-1), inner.slice(-2)].map((end) => [`${list} > ${rowName}`, ...end].join(" "));
    const isExact = (way) => document.querySelector(way) === link && (!depth || row.querySelectorAll(way).length === 1);
    const selector = [...ways, [list, rowName, ...inner].join(" > ")].find(isExact);
    return { selector, parts: own };
  }
  return null;
}

const describeLink = (link) => link && { text: wordsShown(link), ...asRowLink(link) };
questions.linkAt = (element) => describeLink(insideOf(element, "a[href]"));
questions.linkTo = (_, url) => {
  const links = shownMatches("a[href]").filter((one) => one.href === url).map(describeLink);
  return links.find((one) => one.selector) ?? links[0];
};

// Why the browser itself would not send a form.
questions.invalidFields = () =>
  shownMatches(":is(input, select, textarea):user-invalid")
    .slice(0, 4)
    .map((field) => `${squeeze(labelsOf(field)[0]?.textContent) || field.name} ${field.type === "password" ? "is not valid" : field.validationMessage}`);
questions.holdsSearch = (field) => field instanceof HTMLInputElement && field.type !== "password" && field.value !== "";
