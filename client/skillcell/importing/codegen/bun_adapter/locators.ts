// Locators, and what can be done with them.

import { type Command, milliseconds, session, textOnly, unsupported } from "./link";
import type { Page } from "./pages";
import { attributeTest, byRole, textTest, type Wording } from "./selectors";

export type Timed = { timeout?: number };
type Exactness = { exact?: boolean };
type Filters = { hasText?: Wording; hasNotText?: Wording; has?: Locator; hasNot?: Locator; visible?: boolean };
type Click = Timed & {
  button?: string;
  clickCount?: number;
  modifiers?: string[];
  position?: { x: number; y: number };
};

/** In place of an iframe's selector, for `frameLocator()`. */
const ANY_FRAME = "";

export async function savedPicture(dataUrl: string, path?: string): Promise<Buffer> {
  const picture = Buffer.from(dataUrl.slice(dataUrl.indexOf(",") + 1), "base64");
  if (path && !/\.png$/i.test(path)) unsupported("a screenshot that is not a PNG");
  if (path) await Bun.write(path, picture);
  return picture;
}

/** A page, a frame or an element, within which others are found. */
export class Scope {
  kind = "FrameLocator";

  constructor(
    public page: Page,
    readonly frames: string[] = [],
    readonly selector = "",
  ) {}

  followedBy = (...parts: unknown[]): Locator =>
    new Locator(this.page, this.frames, [this.selector, ...parts].filter(Boolean).join(" >> "));

  sharesFrame = (other: Scope) => other.page === this.page && Bun.deepEquals(other.frames, this.frames);

  nested(engine: string, other: Locator): string {
    if (other.page !== this.page || (other.frames.length && !this.sharesFrame(other)))
      throw new Error("Locators must belong to the same frame");
    return `internal:${engine}=${JSON.stringify(other.selector)}`;
  }

  locator = (inner: string | Locator, filters?: Filters) =>
    this.followedBy(inner instanceof Locator ? this.nested("chain", inner) : textOnly(inner)).filter(filters);
  getByRole = (role: string, options = {}) => this.followedBy(byRole(role, options));
  getByLabel = (text: Wording, how?: Exactness) => this.followedBy(`internal:label=${textTest(text, how?.exact)}`);
  getByText = (text: Wording, how?: Exactness) => this.followedBy(`internal:text=${textTest(text, how?.exact)}`);
  private byAttribute = (name: string) => (text: Wording, how?: Exactness) =>
    this.followedBy(`internal:attr=[${name}=${attributeTest(text, how?.exact)}]`);
  getByPlaceholder = this.byAttribute("placeholder");
  getByAltText = this.byAttribute("alt");
  getByTitle = this.byAttribute("title");
  getByTestId = (id: Wording) =>
    this.followedBy(`internal:testid=[${session.testIdAttribute}=${attributeTest(id, true)}]`);

  frameLocator(selector?: string): Scope {
    if (selector !== undefined) return this.followedBy(selector).contentFrame();
    if (this.selector || this.frames.length) unsupported("frameLocator() with no selector, except on a page");
    return new Scope(this.page, [ANY_FRAME]);
  }

  /** The commands that lead to its frame. */
  entering(limit: number, mustExist: boolean): Command[] {
    if (this.frames[0] === ANY_FRAME) {
      const path = [...this.frames.slice(1), this.selector].flatMap((part) => ["--with", part]);
      return [["frame", ...path, "--timeout", mustExist ? limit : 0]];
    }
    return this.frames.flatMap((selector): Command[] => [
      ["expect", "attached", selector, "--timeout", limit],
      ["frame", selector],
    ]);
  }
}

export class Locator extends Scope {
  override kind = "Locator";

  filter = ({ hasText, hasNotText, has, hasNot, visible }: Filters = {}) =>
    this.followedBy(
      hasText && `internal:has-text=${textTest(hasText)}`,
      hasNotText && `internal:has-not-text=${textTest(hasNotText)}`,
      has && this.nested("has", has),
      hasNot && this.nested("has-not", hasNot),
      visible !== undefined && `visible=${visible}`,
    );
  nth = (index: number) => this.followedBy(`nth=${index}`);
  first = () => this.nth(0);
  last = () => this.nth(-1);
  private beside = (engine: string) => (other: Locator) =>
    this.sharesFrame(other) ? this.followedBy(this.nested(engine, other)) : unsupported(`${engine} across frames`);
  and = this.beside("and");
  or = this.beside("or");
  contentFrame = () => new Scope(this.page, [...this.frames, this.selector]);

  /** Waits as Playwright does until exactly one element has these states, and then sends the commands. */
  perform(how: Timed | undefined, states: string[], ...commands: Command[]): Promise<string> {
    const limit = milliseconds(this.page.timeout(how));
    const waits = states.map((state): Command => ["expect", state, this.selector, "--timeout", limit]);
    return this.page.perform([...waits, ...commands], this.entering(limit, states.length > 0));
  }

  private async act(how: Timed | undefined, [name, ...words]: Command, states = ["visible", "enabled"], then?: Command) {
    session.actedOn.push(this.page.tab);
    await this.perform(how, states, [name, this.selector, ...words], ...(then ? [then] : []));
  }

  click({ button, clickCount, modifiers = [], position, ...how }: Click = {}) {
    const flags = { "--button": button, "--count": clickCount, "--at": position && `${position.x},${position.y}` };
    const words = Object.entries(flags).filter(([, value]) => value);
    return this.act(how, ["click", ...words.flat(), ...modifiers.flatMap((key) => ["--hold", key])]);
  }

  dblclick = (how: Click = {}) =>
    how.button || how.modifiers || how.position ? this.click({ ...how, clickCount: 2 }) : this.act(how, ["dblclick"]);
  hover = (how?: Timed) => this.act(how, ["hover"], ["visible"]);
  fill = async (value: string, how?: Timed) => this.act(how, ["fill", textOnly(value)]);
  clear = (how?: Timed) => this.fill("", how);
  focus = (how?: Timed) => this.act(how, ["focus"], ["attached"]);
  private keys = (name: string) => async (text: string, how?: Timed) =>
    this.act(how, ["focus", "--rewind"], ["attached"], [name, textOnly(text)]);
  press = this.keys("press");
  pressSequentially = this.keys("type");
  type = this.keys("type");

  async setChecked(checked: boolean, how?: Timed) {
    if ((await this.isChecked(how)) !== checked) await this.act(how, [checked ? "check" : "uncheck"]);
  }

  check = (how?: Timed) => this.setChecked(true, how);
  uncheck = (how?: Timed) => this.setChecked(false, how);

  async selectOption(choice: any, how?: Timed) {
    const values = [choice].flat().map((one) => one?.value ?? one);
    if (values.length && values.every((one) => typeof one === "string"))
      return this.act(how, ["select", ...(values.length > 1 ? ["--all"] : []), ...values]);
    if (Object.keys(choice ?? {}).length !== 1 || Array.isArray(choice))
      unsupported("selectOption with no value, or with several labels or indexes");
    const part = "label" in choice ? `internal:has-text=${textTest(choice.label, true)}` : `nth=${choice.index}`;
    await this.perform(how, ["visible", "enabled"]);
    await this.followedBy("option", part).first().act(how, ["click"], ["attached"]);
  }

  setInputFiles(files: string | string[], how?: Timed) {
    const paths = [files].flat();
    if (!paths.length || paths.some((path) => typeof path !== "string"))
      unsupported("setInputFiles with anything but paths");
    return this.act(how, ["upload", ...paths], ["attached"]);
  }

  dragTo = (target: Locator, how?: Timed) =>
    this.sharesFrame(target) ? this.act(how, ["drag", target.selector], ["visible"]) : unsupported("dragTo across frames");

  async waitFor({ state = "visible", ...how }: Timed & { state?: string } = {}) {
    if (state !== "detached" && state !== "hidden") return void (await this.perform(how, [state]));
    const words = state === "detached" ? ["attached", "--not"] : [state];
    await this.perform(how, [], ["expect", ...words, this.selector, "--timeout", milliseconds(this.page.timeout(how))]);
  }

  private read = async (how: Timed | undefined, states: string[], name: string, ...words: string[]) =>
    JSON.parse(await this.perform(how, states, ["read", name, this.selector, ...words]));
  count = () => this.read({}, [], "count");
  all = async () => Array.from({ length: await this.count() }, (_, index) => this.nth(index));
  allTextContents = () => this.read({}, [], "text-content", "--all");
  allInnerTexts = () => this.read({}, [], "inner-text", "--all");
  textContent = (how?: Timed) => this.read(how, ["attached"], "text-content");
  innerText = (how?: Timed) => this.read(how, ["attached"], "inner-text");
  inputValue = (how?: Timed) => this.read(how, ["attached"], "value");
  getAttribute = (name: string, how?: Timed) => this.read(how, ["attached"], "attribute", "--name", name);
  innerHTML = (how?: Timed) => this.perform(how, ["attached"], ["html", this.selector]);
  screenshot = async (how: Timed & { path?: string } = {}) =>
    savedPicture(await this.perform(how, ["visible"], ["screenshot", "--selector", this.selector, "--base64"]), how.path);

  private is = (state: string, states: string[]) => async (how?: Timed) =>
    (await this.perform(how, states, ["is", state, this.selector])) === "true";
  isVisible = this.is("visible", []);
  isHidden = this.is("hidden", []);
  isEnabled = this.is("enabled", ["attached"]);
  isDisabled = this.is("disabled", ["attached"]);
  isChecked = this.is("checked", ["attached"]);
  isEditable = this.is("editable", ["attached"]);
}
