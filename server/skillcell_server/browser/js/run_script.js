// `js` and `eval`, in the page's own world. The value is that of the last expression, or of `return`.
async (source) => {
  const AsyncFunction = (async () => {}).constructor;
  const compiled = (body) => {
    try {
      return new AsyncFunction(body);
    } catch {
      return null;
    }
  };
  // Compiled before anything runs, so that a script is never run twice.
  const expression = compiled(`return (${source.replace(/;\s*$/, "")}\n)`);
  const needsFunction = !expression && /\b(await|return)\b/.test(source) && !/^\s*function\b/.test(source);
  const value = await (expression ? expression() : needsFunction ? new AsyncFunction(source)() : (0, eval)(source));
  return typeof value === "object" && value !== null ? JSON.stringify(value, null, 2) : String(value ?? "");
}
