// Each slot's profile: where it is signed in, and who uses it now. The server sends no values.

import { get } from "./api.js";
import { h, renderer } from "./dom.js";
import { chip, empty, heading, table } from "./widgets.js";
import { t, when } from "./words.js";

function expiry(site) {
  if (site.unreadable) return chip(t("unreadable"), "bad");
  if (site.last_expiry && Date.parse(site.last_expiry) < Date.now() && !site.session_cookies)
    return chip(t("expired"), "warn");
  return site.first_expiry || !site.session_cookies
    ? when(site.first_expiry)
    : h("span.aside", t("session only"));
}

const user = ({ name }) => chip(t("in use by {name}", { name }), "busy");

function slots(profiles) {
  if (!profiles.length) {
    return empty(
      t("No profiles yet"),
      t("Sign in with {command}.", { command: h("code", "skillcell login URL") }),
    );
  }
  return profiles.map((profile) => [
    h("h2.section", t("Slot {slot}", { slot: h("q", profile.slot) }), " ", profile.users.map(user)),
    table(
      [
        [t("Site"), (site) => site.domain, "wide"],
        [t("Cookies"), (site) => site.cookies, "minor"],
        [t("Origins with storage"), (site) => site.storage_origins, "minor"],
        [t("Last used"), (site) => when(site.last_used_at)],
        [t("First expiry"), expiry],
      ],
      profile.sites,
    ),
  ]);
}

export function profilesView() {
  const body = h("div");
  const show = renderer(body, slots);
  return {
    element: h(
      "div",
      heading(t("Profiles"), t("Stored sign-ins, one profile for each slot. Values are never shown.")),
      body,
    ),
    update: async () => show(await get("profiles")),
  };
}
