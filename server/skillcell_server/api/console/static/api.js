// Calls to the server. The session's key is in sessionStorage, which only this tab and this port can read.

const KEY = "skillcell-session";

export class ApiError extends Error {
  constructor({ reason, message, hint }) {
    super(message);
    this.reason = reason;
    this.hint = hint;
  }
}

export async function request(path, { method = "GET", body, signal } = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(KEY) ?? ""}` };
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`/api/${path}`, {
    method,
    headers,
    signal,
    body: body && JSON.stringify(body),
  });
  if (response.ok) return response;
  throw new ApiError(
    await response.json().catch(() => ({ reason: "INTERNAL", message: response.statusText })),
  );
}

export const get = async (path) => (await request(path)).json();
export const post = async (path, body) => (await request(path, { method: "POST", body })).json();
export const remove = (path) => request(path, { method: "DELETE" });

export const hasSession = () => sessionStorage.getItem(KEY) !== null;
export const forgetSession = () => sessionStorage.removeItem(KEY);

export async function redeem(ticket) {
  sessionStorage.setItem(KEY, (await post("session", { ticket })).key);
}

/** Each JSON line of a reply, as it arrives. Of those that arrive together, only the newest. */
export async function* newestLines(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    if (lines.length) yield JSON.parse(lines.at(-1));
  }
}
