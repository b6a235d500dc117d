// What waits for an answer, what lapsed without one, and what has been granted for good.

import { get, post, remove } from "./api.js";
import { fill, h, keepInStep, renderer } from "./dom.js";
import {
  action,
  address,
  chip,
  empty,
  facts,
  heading,
  notify,
  screenshot,
  settle,
  shortDigest,
  table,
} from "./widgets.js";
import { t, when } from "./words.js";
import { ruleLines, showFields } from "./writes.js";

export function question(asked) {
  const values = { skill: h("b", asked.skill), action: asked.action, name: h("q", asked.name) };
  switch (asked.kind) {
    case "sign_in":
      return asked.digest
        ? t("{skill} needs you to sign in", values)
        : t("Sign in for the profile {name}", values);
    case "handoff":
      return asked.name
        ? t("{skill} needs your help, and says {name}", values)
        : t("{skill} needs you to finish a step", values);
    case "profile":
      return t("{skill} wants to use your profile {name}", values);
    case "write":
      return t("{skill} wants to send {request}", {
        ...values,
        request: [h("b", asked.action), " ", address(asked.url)],
      });
    case "proposal":
      return t("Install the skill {skill}?", { skill: h("b", asked.name) });
    default:
      return asked.name
        ? t("{skill} wants to {action} {name}", values)
        : t("{skill} wants to {action} an element with no name", values);
  }
}

/** A button that gives `answer`: approve, always, until_closed, block or deny. */
export function answerButton(selector, label, id, answer, afterwards) {
  return action(answer === "deny" ? selector : `${selector}.yes`, label, async () => {
    const { approval, grant } = await post(`approvals/${id}`, { answer });
    if (answer === "deny") notify(t("Denied."));
    else if (answer === "block") notify(t("Blocked. Nothing was sent."));
    else if (approval.state === "lapsed") notify(t("Granted for next time. Nothing was done now."));
    else if (approval.kind === "sign_in") notify(t("Checking the sign-in…"));
    else if (approval.kind === "handoff") notify(t("Handed back."));
    else if (grant?.browse_id) notify(t("Approved until the browse closes."));
    else notify(grant ? t("Approved, and granted from now on.") : t("Approved."));
    document.querySelector("main").focus({ preventScroll: true });
    afterwards?.();
  });
}

export function showTimeLeft(element, asked, now) {
  const seconds = Math.max(0, Math.floor(Date.parse(asked.expires_at) / 1000 - now));
  const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  fill(element, t("{time} left", { time }));
}

function lastingAnswers(asked, always) {
  const [label, answer] =
    asked.kind === "write" && !asked.digest ? [t("Allow until it closes"), "until_closed"] : [always, "always"];
  return [
    asked.grantable && answerButton("button", label, asked.id, answer),
    asked.block_rule && answerButton("button", t("Block and go on"), asked.id, "block"),
  ];
}

function answers(asked) {
  const deny = (label) => answerButton("button.danger", label, asked.id, "deny");
  switch (asked.kind) {
    case "sign_in":
    case "handoff":
      return [
        h("a.button.primary", { href: `#request/${asked.id}` }, t("Open the live view")),
        deny(t("Give up")),
      ];
    case "proposal":
      return [
        h("a.button.primary", { href: `#proposal/${asked.id}` }, t("Read and decide")),
        deny(t("Deny")),
      ];
    default:
      return [
        answerButton("button.primary", t("Approve once"), asked.id, "approve"),
        lastingAnswers(asked, t("Always allow")),
        deny(t("Deny")),
      ];
  }
}

const causes = (asked) => asked.causes.length > 0 && asked.causes.map((cause) => chip(cause, "warn"));

function pageShot(asked) {
  const description = { action: t("The page, with the element marked"), write: t("The page") }[asked.kind];
  return description && screenshot(`approvals/${asked.id}/screenshot`, description);
}

function reasons(asked) {
  if (asked.kind === "write")
    return [
      [t("To allow"), asked.name && ruleLines(asked.name)],
      [t("To block"), asked.block_rule && ruleLines(asked.block_rule)],
    ];
  return [
    [t("Page"), asked.url && address(asked.url)],
    [
      { proposal: t("In brief"), sign_in: t("Signed out") }[asked.kind] ?? t("Held for"),
      ["proposal", "sign_in"].includes(asked.kind) ? asked.causes.map((cause) => h("p", cause)) : causes(asked),
    ],
  ];
}

/** The text, the picture and then the buttons, so that nobody answers above what they have not seen. */
function requestBody(asked, head, moreFacts, choices) {
  const buttons = h("div.buttons", choices);
  const fields = asked.kind === "write" && h("div.held-fields");
  if (fields) {
    buttons.hidden = true;
    showFields(fields, asked.id).then((shown) => {
      if (!shown) for (const yes of buttons.querySelectorAll("button.yes")) yes.remove();
      buttons.hidden = false;
      settle(buttons.closest(".approvals") ?? buttons);
    });
  }
  return [h("div.request-text", head, fields, facts(...reasons(asked), ...moreFacts)), pageShot(asked), buttons];
}

function waitingCard(asked) {
  const kinds = {
    action: t("Action"),
    write: t("Held request"),
    sign_in: t("Sign-in"),
    handoff: t("Handoff"),
    profile: t("Profile"),
    proposal: t("Proposal"),
  };
  const head = [
    h(
      "p.eyebrow",
      h("span.kind", kinds[asked.kind]),
      h("code", asked.id),
      asked.kind === "proposal" ? when(asked.created_at) : h("span.left"),
    ),
    h("h2", { id: `question-${asked.id}` }, question(asked)),
  ];
  const who = [
    [t("Caller"), asked.subject],
    [t("Version"), asked.digest && shortDigest(asked.digest)],
  ];
  return h(
    "article.panel.request",
    { "aria-labelledby": `question-${asked.id}` },
    requestBody(asked, head, who, answers(asked)),
  );
}

function lapsedRow(asked) {
  const body = h("div.request");
  const choices = () => lastingAnswers({ ...asked, grantable: true }, t("Allow from now on"));
  const ontoggle = () => !body.firstChild && fill(body, requestBody(asked, null, [], choices()));
  return h(
    "details.lapse",
    { ontoggle },
    h("summary", h("span.question", question(asked)), when(asked.created_at)),
    body,
  );
}

function permission(grant) {
  if (grant.kind === "profile") return t("use the profile {name}", { name: h("q", grant.name) });
  if (grant.kind !== "write") return [grant.action, " ", h("q", grant.name)];
  const rules = ruleLines(grant.name.replace(/^block /, ""));
  return [grant.blocks ? chip(t("not send"), "warn") : chip(t("send"), "good"), rules];
}

function grantsTable(grants) {
  const revoke = (grant) =>
    action("button.quiet.danger", t("Revoke"), async () => {
      await remove(`grants/${grant.id}`);
      notify(t("Revoked."));
    });
  return (
    grants.length > 0 && [
      h("h2.section", t("Granted")),
      table(
        [
          [t("Skill"), (grant) => [grant.skill, grant.browse_id && h("code.aside", " ", grant.browse_id)]],
          [t("May"), permission],
          [t("Site"), (grant) => h("code", grant.site)],
          [t("Since"), (grant) => when(grant.created_at), "minor"],
          ["", revoke, "end"],
        ],
        grants,
      ),
    ]
  );
}

export function approvalsView() {
  const nothing = empty(
    t("Nothing waits for you"),
    t("Held actions and requests, sign-ins and proposed skills appear here."),
  );
  const cards = h("div.stack");
  const lapses = h("div.panel");
  const lapsed = h(
    "section",
    { hidden: true },
    h("h2.section", t("Lapsed")),
    h("p.aside", t("Nobody answered, so nothing was done. You can allow these for next time.")),
    lapses,
  );
  const granted = h("section");
  const showGrants = renderer(granted, grantsTable);
  const element = h(
    "div.approvals",
    heading(
      t("Approvals"),
      t("A yes is for that element or request, once. “Always” covers that version of the skill, on that site."),
    ),
    nothing,
    cards,
    lapsed,
    granted,
  );
  nothing.hidden = true;

  async function update({ waiting, now }) {
    const standing = await get("grants");
    // A run waits for the others; a proposal can wait for days.
    const inOrder = waiting.toSorted((a, b) => (a.kind === "proposal") - (b.kind === "proposal"));
    const moved = [keepInStep(cards, inOrder, waitingCard), keepInStep(lapses, standing.lapsed, lapsedRow)];
    if (moved.includes(true)) settle(element);
    for (const asked of waiting) {
      const left = cards.querySelector(`[data-id="${CSS.escape(asked.id)}"] .left`);
      if (left) showTimeLeft(left, asked, now);
    }
    nothing.hidden = waiting.length > 0;
    lapsed.hidden = standing.lapsed.length === 0;
    showGrants(standing.grants);
  }
  return { element, update };
}
