// Clicks through the reports that testsuite/tests/commands/report.rs has written into the current folder.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, visit } from "./browser.js";

const VIEWS = ["Summary", "Source", "ASIF", "Prunes", "Graphs", "Phases", "Trace"];

const sees = (within, text) => within.getByText(text).first().waitFor();
const marks = (within, text) => within.locator('[aria-pressed="true"]', { hasText: text }).first().waitFor();

test("a blocker leads to both ends of its dependence", () =>
  visit("full.html", {}, async (page) => {
    await sees(page, "expected on 2 cores");
    await sees(page, /serial, .* parallel/);
    await page.locator(".blockers .link", { hasText: "main.c:16" }).click();
    await page.getByRole("button", { name: "Dependence at main.c:18" }).click();
    const source = page.getByRole("tabpanel", { name: "Source" });
    await marks(source, "serial");
    assert.deepEqual(await source.locator(".end .line").allTextContents(), ["17", "18"]);
    assert.match(await source.locator(".within .heat").first().textContent(), /\d%/);
  }));

test("a loop that is selected in one view is selected in all", () =>
  visit("full.html", {}, async (page) => {
    await (await open(page, "Graphs"))
      .getByRole("group", { name: "Task graph" })
      .getByRole("button", { name: "fill:5" })
      .first()
      .click();
    await sees(page.getByRole("complementary"), "iterations are independent");
    await marks(await open(page, "Summary"), "fill.c:5");
    await sees((await open(page, "Source")).locator(".current"), "for (long i = 0; i < n; i++)");
    const asif = await open(page, "ASIF");
    await sees(asif.getByRole("region", { name: "After the pass" }).locator(".added"), "prune");
    await asif.getByRole("combobox", { name: "Pass" }).selectOption({ label: "lower" });
    await sees(asif.getByRole("region", { name: "Before the pass" }), "It does not exist yet");
    const prunes = await open(page, "Prunes");
    await sees(prunes.locator("option:checked"), "fill.c:5");
    await sees(prunes.getByRole("region", { name: "Machine code" }), "push");
    const trace = await open(page, "Trace");
    await marks(trace, "fill.c:5");
    await sees(trace, /^core \d/);
    const phases = await open(page, "Phases");
    await phases.getByRole("group", { name: "Cache misses over the run" }).waitFor();
    await phases.getByRole("cell").getByText("fill").click();
    await sees(page.getByRole("complementary"), "fill.c:3");
  }));

test("the keyboard reaches the views, the search and the selection", () =>
  visit("full.html", {}, async (page) => {
    await page.keyboard.press("Tab");
    for (const name of [...VIEWS.slice(1), VIEWS[0]]) {
      await page.keyboard.press("ArrowRight");
      await page.getByRole("tabpanel", { name }).waitFor();
    }
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await sees(page.getByRole("complementary"), "main.c:16");
    await page.keyboard.press("Escape");
    await page.getByRole("complementary").waitFor({ state: "hidden" });
    await page.keyboard.press("/");
    await page.keyboard.type("SIN(");
    await sees(page.getByRole("status"), "1 of 2");
    await page.keyboard.press("Enter");
    await sees(page.getByRole("status"), "2 of 2");
    await sees(page.locator(".found.current"), "cos(i)");
  }));

test("source stays text", () =>
  visit("bare.html", {}, async (page) => {
    assert.match(await page.title(), /^<b>"x' /);
    const source = await open(page, "Source");
    await sees(source, "/* caf\ufffd </script><script>alert(1)</script> <!-- */");
    await sees(source, '"</script><img src=x onerror=alert(2)>\\"\'&amp;"');
    assert.equal(await page.locator("img, b").count(), 0);
  }));

for (const [file, colorScheme, width] of [
  ["full.html", "dark", 1280],
  ["full.html", "light", 380],
  ["bare.html", "dark", 380],
]) {
  test(`every view of ${file} fits ${width} pixels, in ${colorScheme}`, () =>
    visit(file, { colorScheme, viewport: { width, height: 700 } }, async (page) => {
      for (const name of VIEWS) {
        const panel = await open(page, name);
        await panel.locator("h2, .sheet > div").first().waitFor();
        assert.ok(
          await panel.evaluate(
            (it) => it.scrollWidth <= it.clientWidth && document.body.scrollWidth <= innerWidth,
          ),
          name,
        );
      }
    }));
}
