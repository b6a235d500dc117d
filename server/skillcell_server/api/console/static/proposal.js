// A proposed skill: what it asks for, and each of its files.

import { get, request } from "./api.js";
import { answerButton } from "./approvals.js";
import { fill, h } from "./dom.js";
import { repairChanges } from "./repair.js";
import { back, chip, explain, facts, heading, settle } from "./widgets.js";
import { size, t } from "./words.js";
import { maySend } from "./writes.js";

const CHARACTERS_A_PAGE = 100_000;

/** All of a file can be read, whatever its bytes: a script need not be valid UTF-8 to run. */
function fileText(bytes) {
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes).replaceAll("\r\n", "\n");
  const code = h("pre.code", { tabindex: 0 });
  const more = h("button", { type: "button", onclick: showMore }, t("Show more of this file"));
  let shown = 0;
  function showMore() {
    let end = shown + CHARACTERS_A_PAGE;
    if (text.codePointAt(end - 1) > 0xffff) end += 1;
    code.append(h("span", text.slice(shown, end)));
    shown = end;
    more.hidden = shown >= text.length;
  }
  showMore();
  return [text.includes("\uFFFD") && h("p.aside", t("Some of this file is not UTF-8 text.")), code, more];
}

function fileBrowser(id, files) {
  const reader = h("div.file-text");
  const buttons = files.map((file, index) =>
    h(
      "button",
      { type: "button", onclick: () => open(index) },
      h("bdi", file.path),
      h("small", size(file.size)),
    ),
  );
  async function open(index) {
    for (const button of buttons) button.setAttribute("aria-current", button === buttons[index]);
    fill(reader);
    const content = await request(`proposals/${id}/file?${new URLSearchParams({ path: files[index].path })}`)
      .then(async (response) => fileText(await response.arrayBuffer()))
      .catch((error) => h("p.aside", explain(error)));
    if (buttons[index].getAttribute("aria-current") === "true") fill(reader, content);
  }
  open(
    Math.max(
      0,
      files.findIndex((file) => /^script\.(py|ts)$/.test(file.path)),
    ),
  );
  return h("div.panel.files", h("div.file-list", buttons), reader);
}

function review({ id, subject, review: reviewed, files }) {
  const { skill, digest, requests, tested, shadows, project, additions, replaces } = reviewed;
  const leave = () => location.assign("#approvals");
  return [
    heading(
      replaces
        ? t("Mend the skill {skill}?", { skill: skill.name })
        : t("Install the skill {skill}?", { skill: skill.name }),
    ),
    replaces && repairChanges(reviewed),
    h(
      "div.panel.request-text",
      facts(
        [t("Says it does"), skill.description],
        [t("Sites"), skill.hosts.map((host) => chip(host))],
        [t("Resources from"), skill.resources.length > 0 && skill.resources.map((host) => chip(host))],
        [t("Access"), skill.access],
        [t("Writes"), maySend(skill)],
        [t("This version adds"), additions.length > 0 && additions.map((added) => h("p.warn", added))],
        [
          t("Asks for"),
          requests.length ? requests.map((asked) => chip(asked, "warn")) : t("Only a signed-out browser"),
        ],
        [t("Tests"), tested ? chip(t("passed"), "good") : chip(t("it has none"), "warn")],
        [
          t("Goes to"),
          [
            project
              ? t("The project at {path}", { path: h("code", project) })
              : t("The server's global skills"),
            shadows && [" ", chip(t("shadows a skill of that name"), "warn")],
          ],
        ],
        [t("Caller"), subject],
        [t("Version"), h("code", digest)],
      ),
    ),
    h("h2.section", t("Files")),
    fileBrowser(id, files),
    h(
      "div.buttons.more",
      answerButton("button.primary", t("Approve"), id, "approve", leave),
      answerButton("button.danger", t("Deny"), id, "deny", leave),
    ),
  ];
}

export function proposalView(id) {
  const body = h("div");
  async function update({ waiting }) {
    if (!waiting.some((asked) => asked.id === id)) return location.replace("#approvals");
    if (body.firstChild) return;
    settle(fill(body, review(await get(`proposals/${id}`))));
  }
  return { element: h("div", back("#approvals", t("Approvals")), body), update };
}
