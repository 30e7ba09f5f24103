// Uses node-postgres on the database at the given URL, and prints what it gets.
const { Pool } = require("pg");
const Cursor = require("pg-cursor");

function show(result) {
  const fields = result.fields.map((f) => [f.name, f.dataTypeID, f.dataTypeModifier, f.columnID]);
  console.log(result.command, result.rowCount, JSON.stringify(fields));
  result.rows.forEach((row) => console.log(JSON.stringify(row)));
}

function showError(error) {
  console.log(["severity", "code", "position", "schema", "table", "column", "constraint"].map((field) => error[field]).join("|"));
}

async function main() {
  const pool = new Pool({ connectionString: process.argv[2], max: 3 });
  show(await pool.query("SELECT * FROM samples ORDER BY id"));
  show(await pool.query(
    "INSERT INTO samples (id, flag, raw, moment, document, numbers, words) VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *",
    [3, false, Buffer.from([0, 1, 254]), new Date(1e12), { a: [1, "x"] }, [1, null], ['a"b', "c,d"]],
  ));
  const byId = (id) => pool.query({ name: "by_id", text: "SELECT * FROM orders WHERE id = $1", values: [id] });
  (await Promise.all([1, 2, 3, 4, 1, 2].map(byId))).forEach(show);
  (await pool.query("SELECT 1 AS a; SELECT 'b' AS b")).forEach(show);

  const client = await pool.connect();
  await client.query("BEGIN");
  show(await client.query("UPDATE orders SET total = total * $1 WHERE id = ANY ($2)", [2, [1, 2]]));
  await client.query("INSERT INTO orders (id) VALUES (-1)").catch(showError);
  await client.query("SELECT 1").catch(showError);
  await client.query("ROLLBACK");
  await client.query("SELECT nothing FROM orders").catch(showError);
  await client.query("UPDATE sales.lines SET quantity = NULL").catch(showError);

  const cursor = client.query(new Cursor("SELECT n FROM generate_series(1, $1::int) n", [5]));
  for (let rows; (rows = await cursor.read(2)).length > 0; ) console.log(JSON.stringify(rows));
  await cursor.close();
  show(await client.query("SELECT sum(total) FROM orders"));
  client.release();
  await pool.end();
}

main();
