// Opens a report in headless Chromium, and fails on any error or request of the page.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const executablePath = process.env.PATH.split(path.delimiter)
  .map((folder) => path.join(folder, "chromium"))
  .find(existsSync);

export async function visit(file, options, check) {
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    const [address, complaints] = [pathToFileURL(file).href, []];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("dialog", (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
    page.on(
      "request",
      (request) =>
        /^(data|blob):/.test(request.url()) || request.url() === address || complaints.push(request.url()),
    );
    await page.goto(address);
    await check(page).catch((error) => complaints.push(error.stack));
    assert.deepEqual(complaints, []);
  } finally {
    await browser.close();
  }
}

/** Gives the view's panel. */
export async function open(page, name) {
  await page.getByRole("tab", { name }).click();
  return page.getByRole("tabpanel", { name });
}
