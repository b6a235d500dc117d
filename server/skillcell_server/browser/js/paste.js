// Pastes the session's own clipboard where the focus is, with the events that a page expects.
({ data, key }) => {
  let focused = document.activeElement ?? document.documentElement;
  while (focused.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  const how = { bubbles: true, cancelable: true, composed: true };
  const clipboardData = new DataTransfer();
  for (const [type, text] of Object.entries(data)) clipboardData.setData(type, text);

  function insert() {
    const text = data["text/plain"] ?? "";
    if (focused.isContentEditable && data["text/html"]) {
      try {
        return document.execCommand("insertHTML", false, data["text/html"]);
      } catch {
        // The page requires Trusted Types.
      }
    }
    // In a one-line field Chromium would take a line break for Enter.
    const fitting = focused.matches("input") ? text.replace(/[\r\n]+$/, "").replace(/\r?\n|\r/g, " ") : text;
    if (fitting) document.execCommand("insertText", false, fitting);
  }

  if (
    focused.dispatchEvent(new KeyboardEvent("keydown", { ...how, ...key })) &&
    focused.dispatchEvent(new ClipboardEvent("paste", { ...how, clipboardData }))
  )
    insert();
  focused.dispatchEvent(new KeyboardEvent("keyup", { ...how, ...key }));
}
