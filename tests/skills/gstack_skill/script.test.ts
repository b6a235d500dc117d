import { expect, it } from "bun:test";
import { items } from "./script";

it("finds the items", () => {
  expect(items("<ul><li>a</li><li>b</li></ul>")).toEqual(["a", "b"]);
});
