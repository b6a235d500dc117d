// Runs before each document's own scripts, and tells clipboard.py what the page copies. A page that
// evades it only loses its copy: what keeps the browser's clipboard unread is that no paste key is sent.
(() => {
  const report = globalThis.skillcellCopied;
  delete globalThis.skillcellCopied;
  const copied = (data) => report(JSON.stringify(data)).catch(() => {});

  function copySelection() {
    let focused = document.activeElement;
    while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
    const selection = getSelection();
    if (focused?.type === "password" || !String(selection)) return;
    const data = { "text/plain": String(selection) };
    if (!selection.isCollapsed && !focused?.matches("input, textarea")) {
      const box = document.implementation.createHTMLDocument().body;
      const range = selection.getRangeAt(0);
      box.append(range.cloneContents());
      for (let outer = range.commonAncestorContainer; outer; outer = outer.parentElement) {
        if (!(outer instanceof Element)) continue;
        if (getComputedStyle(outer).display !== "inline") break;
        const wrapper = box.ownerDocument.importNode(outer);
        wrapper.append(...box.childNodes);
        box.append(wrapper);
      }
      data["text/html"] = box.innerHTML;
    }
    copied(data);
  }

  for (const type of ["copy", "cut"]) {
    const begin = (event) => {
      if (!event.isTrusted) return;
      copySelection();
      const [transfer, data] = [event.clipboardData, {}];
      transfer.setData = (kind, text) => {
        DataTransfer.prototype.setData.call(transfer, kind, text);
        for (const each of transfer.types) data[each] = transfer.getData(each);
        copied(data);
      };
    };
    addEventListener(type, begin, true);
    // The page's listeners may have changed the selection.
    addEventListener(type, (event) => event.isTrusted && !event.defaultPrevented && copySelection());
  }

  const refuse = (event) => {
    if (!event.isTrusted) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("paste", refuse, true);

  if (!globalThis.Clipboard) return;
  // The real object's `clipboardchange` event would tell when another session copies, and what types.
  const clipboard = Object.setPrototypeOf(new EventTarget(), Clipboard.prototype);
  Object.defineProperty(clipboard, "onclipboardchange", { value: null, writable: true });
  Object.defineProperty(Navigator.prototype, "clipboard", { get: () => clipboard });
  Clipboard.prototype.read = Clipboard.prototype.readText = () =>
    Promise.reject(new DOMException("Read permission denied.", "NotAllowedError"));
  // As in any browser, a frame cannot overwrite the clipboard unless it was clicked.
  const write = async (read) => {
    if (window !== top && !navigator.userActivation.isActive)
      throw new DOMException("Write permission denied.", "NotAllowedError");
    await copied(await read());
  };
  Clipboard.prototype.writeText = (text) => write(() => ({ "text/plain": String(text) }));
  Clipboard.prototype.write = ([item]) =>
    write(async () => {
      const data = {};
      for (const type of item.types.filter((each) => each.startsWith("text/")))
        data[type] = await (await item.getType(type)).text();
      return data;
    });
})();
