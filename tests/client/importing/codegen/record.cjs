// Writes recorded/ with Playwright's own recorder: node record.cjs PLAYWRIGHT-PACKAGE CHROMIUM SHOP-URL
// SHOP-URL serves shop.py's pages. The recorder has no public API, so this may need mending for a new Playwright.
const { writeFileSync } = require("node:fs");
const [library, executablePath, origin] = process.argv.slice(2);
const FILES = { python: "sync.py", "python-async": "async.py", "python-pytest": "pytest.py" };
Object.assign(FILES, { javascript: "library.js", "playwright-test": "test.ts" });
process.env.PWTEST_CLI_HEADLESS = "1";

(async () => {
  const playwright = require(library);
  const browser = await playwright.chromium.launch({ executablePath });
  const context = await browser.newContext();
  await context._showRecorder({ language: "python", mode: "recording", launchOptions: {}, contextOptions: {} });
  const app = playwright._connection.toImpl(context).recorderAppForTest;
  const page = await context.newPage();
  const pause = () => page.waitForTimeout(600);
  const click = async (element, options) => {
    await element.hover();
    await element.click(options);
    await pause();
  };
  const at = (selector) => page.locator(selector);
  const assert = async (mode, element) => {
    await app._recorder.setMode(mode);
    await pause();
    await click(element, { force: true });
    if (mode === "assertingText") await page.keyboard.press("Control+Enter");
    await pause();
  };

  await page.goto(`${origin}/`);
  await page.addStyleTag({ content: "body { margin-top: 60px }" }); // Below the recorder's toolbar.
  await pause();
  await click(at("#who"));
  await page.keyboard.type("Zoé O'Neil");
  await click(at("#query"));
  await page.keyboard.type("figs");
  await page.keyboard.press("Enter");
  for (const id of ["gift", "news", "figs", "pears", "twin2", "odd", "logo", "tip", "exact", "ask"])
    await click(at(`#${id}`));
  await at("#size").selectOption("l");
  await at("#extras").selectOption(["a", "c"]);
  await click(at("#dried"), { modifiers: ["Shift"] });
  await click(at("#twin1"), { clickCount: 2 });
  await click(at("h1"), { clickCount: 3 });
  await click(at("#map"), { position: { x: 11, y: 7 } });
  const basket = at("iframe").contentFrame();
  await click(basket.locator("#inner"));
  await click(basket.locator("iframe").contentFrame().locator("input"));
  await page.keyboard.type("TEN");
  await assert("assertingText", at("#found"));
  await assert("assertingValue", at("#who"));
  await assert("assertingValue", at("#news"));
  await assert("assertingVisibility", at("h1"));
  await assert("assertingSnapshot", at("#figs"));
  await click(at("#export"));
  const [popup] = await Promise.all([page.waitForEvent("popup"), click(at("#help"))]);
  await pause();
  await click(popup.locator("#thanks"));
  await popup.close();
  await pause();

  for (const { id, text } of app._recorderSources)
    if (FILES[id]) writeFileSync(`${__dirname}/recorded/${FILES[id]}.txt`, text.replaceAll(origin, "ORIGIN"));
  await browser.close();
  process.exit();
})();
