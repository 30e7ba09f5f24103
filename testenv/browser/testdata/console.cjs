// Uses the console as a person would, on the objects of schema.sql. Each locator waits for what it names.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [executablePath, url, password] = process.argv.slice(2);
const oddName = `<img src=x>'\\"`;
let page;

const button = (name) => page.getByRole("button", { name, exact: true });
const card = (name) => page.getByRole("region", { name, exact: true });
const tab = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
const node = (name, state = "") => page.locator(`.node${state}`).filter({ has: page.getByText(name, { exact: true }) });
const shows = (locator, text) => locator.filter({ hasText: text }).first().waitFor();

async function logIn(user, password) {
  await page.getByLabel("User").fill(user);
  await page.getByLabel("Password").fill(password);
  await button("Log in").click();
}

async function send(sql, action = "Run") {
  await tab("SQL");
  await page.getByLabel("SQL", { exact: true }).press("ControlOrMeta+a");
  await page.keyboard.press("Backspace");
  await page.keyboard.insertText(sql);
  await button(action).click();
}

async function open(name) {
  await tab("Lineage");
  await node(name).click();
  await card("Definition").waitFor();
}

const steps = {
  async "a wrong password is refused"() {
    await page.goto(url);
    await logIn("tarn", "wrong");
    await shows(page.getByRole("alert"), "password authentication failed");
    await logIn("tarn", password);
  },

  async "the lineage runs from topics and lakes to sinks"() {
    await node("by_city", ".fresh").waitFor();
    for (const chain of [["shop.orders", "orders", "placed", "by_city", "shop.cities"], ["s.t", "ids"]]) {
      const lefts = await Promise.all(chain.map(async (name) => (await node(name).boundingBox()).x));
      assert(lefts.every((left, i) => i === 0 || left > lefts[i - 1]), `${chain} lie at ${lefts}`);
    }
    assert.equal(await page.locator(".edge").count(), 8);
    await page.getByLabel("Filter by name").fill("placed");
    await node("ids").waitFor({ state: "detached" });
    assert.equal(await page.locator(".node").count(), 6);
  },

  async "a table is paused, refreshed and resumed"() {
    await open("by_city");
    await shows(card("Indexes"), "by_n");
    await card("Refresh time").locator("canvas").waitFor();
    await button("Pause").click();
    await node("by_city", ".paused").waitFor();
    await send("INSERT INTO returned VALUES (1)");
    await page.getByText("INSERT 0 1").waitFor();
    await open("by_city");
    const refreshes = await card("History").getByText("success").count();
    await button("Refresh").click();
    await card("History").getByText("success").nth(refreshes).waitFor();
    await button("Resume").click();
    await node("by_city", ".fresh").waitFor();
    await button("Query").click();
    await button("Run").click();
    await shows(card("Result").getByRole("row"), "Oslo1");
  },

  async "every kind of table has a page"() {
    for (const name of ["placed", "notes", "ids", "orders"]) {
      await open(name);
      assert.equal(await page.getByRole("alert").count(), 0);
    }
    await shows(card("Recent errors"), /dead letter.*three/);
  },

  async "a running refresh is canceled"() {
    await open("endless");
    await button("Refresh").click();
    await button("Cancel refresh").click();
    await shows(card("History"), "canceled");
  },

  async "names, errors and values stay text"() {
    await open(oddName);
    await button("Refresh").click();
    await shows(card("Recent errors"), `"<b>bold</b>"`);
    await node(oddName, ".failing").waitFor();
    assert.equal(await page.locator("main img, main b").count(), 0);
    await send(`SELECT note AS "<img src=x>", 9007199254740993 FROM notes`);
    await shows(card("Result"), "<b>bold</b>9007199254740993");
    assert.equal(await page.locator("main img, main b").count(), 0);
  },

  async "a plan says which path ran and why"() {
    await send("SELECT sum(i32) FROM lake.s.t", "Explain");
    await shows(card("Path"), "ids answers in place of");
    await send("SELECT * FROM lake.s.t ORDER BY i32 LIMIT 1", "Run and explain");
    await shows(card("Path"), "fetch-back");
    await shows(card("Plan"), /1 row ·.*/);
    await send("SELECT * FROM lake.s.t", "Run and explain");
    await shows(card("Path"), /lake scan.*Mirror ids: /);
    await send("SELECT 1; DROP TABLE notes CASCADE", "Explain");
    await shows(page.getByRole("alert"), "only one statement");
    await send("SELECT count(i64) FROM lake.s.t");
    await card("Result").waitFor();
    await tab("Advice");
    await shows(page.locator("td"), "MIRRORS lake.s.t");
  },

  async "a statement is canceled"() {
    await send("SELECT pg_sleep(3600)");
    const editor = page;
    page = await page.context().newPage();
    await page.goto(`${url}#/sessions`);
    const session = page.getByRole("row").filter({ hasText: "pg_sleep(3600)" });
    await session.waitFor();
    await editor.getByRole("button", { name: "Cancel" }).click();
    await session.waitFor({ state: "detached" });
    await page.close();
    page = editor;
    await shows(page.getByRole("alert"), "Canceled");
  },

  async "a role sees and does only what it may, until its password changes"() {
    await button("Log out").click();
    await logIn("reader", "x");
    await open("by_city");
    assert(await button("Pause").isDisabled());
    assert(await button("Refresh").isDisabled());
    assert.deepEqual(await page.locator(".node strong").allTextContents(), ["by_city", "shop.cities"]);
    await send("TABLE orders");
    await shows(page.getByRole("alert"), "42501");
    await send("ALTER ROLE reader PASSWORD 'y'");
    await button("Log in").waitFor();
  },
};

async function main() {
  const args = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const context = await browser.newContext({ viewport: { width: 1400, height: 900 } });
    const faults = [];
    context.on("weberror", (thrown) => faults.push(thrown.error().stack));
    context.on("console", (message) => /status of 4\d\d/.test(message.text()) || faults.push(message.text()));
    context.on("request", (request) => request.url().startsWith(url) || faults.push(`it loads ${request.url()}`));
    page = await context.newPage();
    for (const [name, step] of Object.entries(steps)) {
      console.log(name);
      await step().catch(async (error) => {
        console.log(faults, await page.locator("body").innerText());
        throw error;
      });
      assert.deepEqual(faults, []);
    }
  } finally {
    await browser.close();
  }
}

main();
