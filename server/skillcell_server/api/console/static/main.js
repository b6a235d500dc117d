// Signs the tab in, shows the view that the address names, and keeps it fresh.
//
// A view is a function of its argument in the address. It returns { element, update(overview), close?() }.

import { ApiError, forgetSession, get, hasSession, redeem, remove } from "./api.js";
import { approvalsView } from "./approvals.js";
import { fill, h, renderer } from "./dom.js";
import { liveView } from "./live.js";
import { profilesView } from "./profiles.js";
import { proposalView } from "./proposal.js";
import { runView, runsView } from "./runs.js";
import { skillsView } from "./skills.js";
import { action, empty, explain, notify } from "./widgets.js";
import { locale, t } from "./words.js";

const REFRESH_MS = 1000;
const TABS = { approvals: t("Approvals"), runs: t("Runs"), skills: t("Skills"), profiles: t("Profiles") };
const VIEWS = new Map([
  ["approvals", [approvalsView, "approvals"]],
  ["request", [liveView, "approvals"]],
  ["proposal", [proposalView, "approvals"]],
  ["runs", [runsView, "runs"]],
  ["run", [runView, "runs"]],
  ["skills", [skillsView, "skills"]],
  ["profiles", [profilesView, "profiles"]],
]);

const main = document.querySelector("main");
let view = null;
let tab = "";
let timer;
let refreshing = Promise.resolve();

const showTabs = renderer(
  document.querySelector("nav"),
  (state) =>
    state &&
    Object.entries(TABS).map(([name, title]) =>
      h(
        "a",
        { href: `#${name}`, "data-focus": name, "aria-current": name === state.tab && "page" },
        title,
        name === "approvals" && state.waiting > 0 && h("span.count", state.waiting),
      ),
    ),
);

const showSession = renderer(
  document.getElementById("session"),
  (server) =>
    server && [
      h("span.server", [server.version, server.sandbox, server.subject].filter(Boolean).join(" · ")),
      action("button.quiet", t("Sign out"), async () => {
        await remove("session");
        signedOut();
      }),
    ],
);

const showProblems = renderer(document.getElementById("problems"), (lines) =>
  lines.map((line) => h("p", line)),
);

function show(next) {
  view?.close?.();
  view = next;
  fill(main, next?.element);
}

function signedOut(error) {
  forgetSession();
  show(null);
  showTabs(null);
  showSession(null);
  showProblems([]);
  document.title = "skillcell";
  fill(
    main,
    empty(
      t("This tab is signed out"),
      t("Run {command} for a new link.", { command: h("code", "skillcell console") }),
    ),
    error && h("p.aside", error.message),
  );
}

async function refreshNow() {
  const current = view;
  if (!current) return;
  try {
    const overview = await get(document.hidden ? "overview?background" : "overview");
    if (current !== view) return;
    const { version, sandbox, subject, waiting } = overview;
    document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${TABS[tab]} · skillcell`;
    showTabs({ tab, waiting: waiting.length });
    showSession({ version, sandbox, subject });
    if (!document.hidden) await current.update(overview);
    if (current === view) showProblems(overview.problems);
  } catch (error) {
    if (current !== view) return;
    if (error.reason === "BAD_TOKEN") signedOut(error);
    else if (error.reason === "NOT_FOUND")
      show({ element: empty(t("Not found"), error.message), update() {} });
    else showProblems([explain(error)]);
    if (!(error instanceof ApiError)) console.error(error);
  }
}

function refresh() {
  refreshing = refreshing.then(refreshNow).then(() => {
    clearTimeout(timer);
    timer = setTimeout(refresh, REFRESH_MS);
  });
}

/** Trade a link's ticket for a session. It leaves the address first, so that the history does not keep it. */
async function followLink(link) {
  history.replaceState(null, "", link.has("request") ? `#request/${link.get("request")}` : "#approvals");
  show(null);
  try {
    await redeem(link.get("ticket"));
  } catch (error) {
    if (hasSession()) notify(explain(error), "bad");
    else return error;
  }
}

async function route() {
  const link = new URLSearchParams(location.hash.slice(1));
  const refusal = link.has("ticket") ? await followLink(link) : undefined;
  if (!hasSession()) return signedOut(refusal);
  const [, name, argument] = location.hash.match(/^#(\w+)(?:\/([\w-]+))?$/) ?? [];
  const [makeView, itsTab] = VIEWS.get(name) ?? VIEWS.get("approvals");
  tab = itsTab;
  show(makeView(argument ?? ""));
  if (document.activeElement === document.body) main.focus();
  scrollTo(0, 0);
  refresh();
}

document.documentElement.lang = locale;
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", refresh);
document.addEventListener("stale", refresh);
route();
