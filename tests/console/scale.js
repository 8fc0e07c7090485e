// Times the console's pages on a long chain: node tests/console/scale.js [RECORDS]
//
// It makes real decisions and calls, and has the database copy their rows until there are a million. That
// chain would not verify, and reads as one that does. It needs sqlite3, or psql if ONUS_LEDGER_URL names an
// empty PostgreSQL database, and about 5 GB of disk.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { launch, signIn, visit } from "./browser.js";
import { Instance } from "./instance.js";

const COLUMNS =
  "ts, type, assurance, dev, enforcement, key_id, mode, payload_hash, prev_hash, hash, sig, caller, capability, decision";
const ROUNDS = 5;
const [wanted, url] = [Number(process.argv[2] ?? 1e6), process.env.ONUS_LEDGER_URL];

/** A hundred words, the rarer the higher their number, as in prose. */
let seed = 1;
const prose = () =>
  Array.from(
    { length: 100 },
    () => `w${Math.floor(30_000 ** ((seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647))}`,
  ).join(" ");

async function lengthen(onus) {
  const rare = await onus.decide("Treasury funds Quillon.", { actor: "intern" }, "caller");
  const first = (await onus.head()) + 1;
  for (let round = 0; round < 350; round++) {
    await onus.decide("Treasury funds HHS.", { facts_input: { note: prose() } });
    await onus.chat();
  }
  await onus.call("POST", "/api/checkpoints");
  const last = await onus.head();
  onus.server.kill();
  await once(onus.server, "exit");
  const length = last - first + 1;
  const payload = `replace(payload, '"call":' || (seq - 1) || ',', '"call":' || (seq - 1 + n * ${length}) || ',')`;
  const sql = `WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n * ${length} < ${wanted})
    INSERT INTO records (seq, ${COLUMNS}, payload) SELECT seq + n * ${length}, ${COLUMNS}, ${payload}
    FROM copies CROSS JOIN records WHERE seq BETWEEN ${first} AND ${last} ORDER BY 1;`;
  if (url) execFileSync("psql", [url, "-c", sql, "-c", "VACUUM ANALYZE records"]);
  else execFileSync("sqlite3", [`${onus.folder}/.onus/ledger.db`, sql]);
  await onus.serve();
  return rare;
}

const onus = await Instance.start(async (instance) => {
  instance.addPayments();
  await instance.addRoutes();
}, url);
const browser = await launch();
try {
  const [rare, began] = [await lengthen(onus), performance.now()];
  while ((await onus.call("GET", "/api/overview")).uncounted) await sleep(1000);
  const seconds = ((performance.now() - began) / 1000).toFixed(0);
  await sleep(2000);
  const [page, call] = [await browser.newPage(), await onus.chat()];
  const { caller } = (await onus.call("GET", `/api/records/${rare}`)).payload;
  console.log(
    `${url ? "PostgreSQL" : "SQLite"}, ${(await onus.head()) + 1} records, indexed in ${seconds} s`,
  );
  console.log(`Milliseconds from the address to the drawn page: the median of ${ROUNDS}, and the most`);
  await page.goto(`${onus.url}/#/access`);
  await signIn(page, onus.tokens.admin);
  for (const place of [
    "overview?span=month",
    "decisions",
    `decisions?older=${call >> 1}`,
    "decisions?kind=routing.route",
    "decisions?decision=REVIEW",
    "decisions?text=quillon",
    "decisions?text=w1+w2+w3",
    "decisions?text=w1+w20+w300+w4000+w29999",
    "decisions?text=w1+w2+quillon",
    "decisions?actor=intern",
    "decisions?domain=payments&kind=routing.route",
    `decisions?caller=${caller}`,
    "decisions?failure=any",
    "decisions?failure=timeout",
    "decisions?until=2020-01-01T00:00",
    `decisions/${rare}`,
    `decisions/${call}`,
    ...["check", "reviews", "policies", "domains/payments", "deployments", "routes", "access", "export"],
  ]) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      await visit(page, "domains");
      const start = performance.now();
      await visit(page, place);
      await page.waitForFunction(() => !document.querySelector("[aria-busy]"));
      times.push(Math.round(performance.now() - start));
    }
    times.sort((a, b) => a - b);
    const shown = `${await page.locator("tbody tr").count()} rows, ${await page.getByRole("alert").count()} faults`;
    console.log(place.slice(0, 46).padEnd(48), times[ROUNDS >> 1], times.at(-1), shown);
  }
} finally {
  await browser.close();
  await onus.stop();
}
