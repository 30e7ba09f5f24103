// The lineage: every table that the role may watch, the topics at both ends, and how fresh each is.
import { select } from "./api.js";

const statements = {
  clock: "SELECT extract(epoch FROM now()) AS now",
  tables: "SELECT *, to_json(inputs) AS input_ids FROM tarn.lineage",
  dynamic: `SELECT schema_name, dynamic_table_name AS table_name, last_refresh_status, freshness, auto_refresh_enable, refresh_mode, message,
      extract(epoch FROM lag) AS lag, extract(epoch FROM nullif(lower(freshness), 'upstream')::interval) AS target
    FROM hologres.hg_dynamic_table_status`,
  sources: `SELECT schema_name, table_name, topic, status, records, lag AS offsets_behind, message, hint,
      extract(epoch FROM now() - data_as_of) AS lag
    FROM tarn.sources`,
  sinks: "SELECT * FROM tarn.sinks",
  running: "SELECT pid, table_write, lake_progress FROM hologres.hg_dynamic_table_refresh_activity",
};

/** A table is late once its data is older than twice its freshness and this many seconds. */
const grace = 10;

/** How many measurements of each table the page keeps. */
const keptSamples = 900;

/** The states, worst first. */
export const states = ["failing", "late", "waiting", "paused", "fresh"];

/** targetOf returns a table's freshness in seconds. One that has none of its own is as fresh as its inputs. */
function targetOf(node, nodes) {
  return (node.target ??= Math.max(0, ...node.inputs.map((id) => targetOf(nodes.get(id), nodes))));
}

function stateOf(node, nodes) {
  if (node.kind === "sink") return node.message ? "failing" : node.paused ? "paused" : null;
  if (["stopped", "stalled", "silent"].includes(node.status)) return "failing";
  if (node.auto_refresh_enable === false) return "paused";
  if (node.last_refresh_status === "FAILED") return "failing";
  if (node.lag === undefined) return null;
  if (node.lag === null || ["connecting", "joining"].includes(node.status)) return "waiting";
  return node.lag > 2 * targetOf(node, nodes) + grace ? "late" : "fresh";
}

function nameOf({ database_name, schema_name, table_name }) {
  if (database_name) return `${schema_name}.${table_name}`;
  return schema_name === "public" ? table_name : `${schema_name}.${table_name}`;
}

function assemble({ tables, dynamic, sources, sinks, running }) {
  const place = (row) => JSON.stringify([row.database_name ?? null, row.schema_name, row.table_name]);
  const nodes = new Map(tables.map((row) => [String(row.id), { ...row, id: String(row.id), name: nameOf(row), inputs: row.input_ids.map(String) }]));
  const placed = new Map([...nodes.values()].map((node) => [place(node), node]));
  const outside = (id, fields) => nodes.get(id) ?? nodes.set(id, { id, inputs: [], outside: true, ...fields }).get(id);
  for (const row of [...dynamic, ...sources]) Object.assign(placed.get(place(row)) ?? {}, row);
  for (const node of placed.values()) {
    node.refresh = running.find((job) => job.table_write.replaceAll('"', "") === node.qualified_name.replaceAll('"', ""));
    if (node.topic) node.inputs.push(outside(`topic ${node.topic}`, { kind: "topic", name: node.topic }).id);
    if (node.database_name) node.outside = true;
  }
  for (const row of sinks) {
    const table = placed.get(place(row));
    if (!table) continue;
    table.sink = row;
    const topic = outside(`sink ${row.topic}`, { kind: "sink", name: row.topic });
    topic.inputs.push(table.id);
    topic.message ??= row.message;
    topic.behind ||= row.behind;
    topic.paused ||= row.paused;
  }
  for (const node of nodes.values()) node.state = stateOf(node, nodes);
  return nodes;
}

/** lineageLoader returns a function that loads the nodes by their IDs. Each has the samples that it has taken of it. */
export function lineageLoader() {
  let earlier = new Map();
  return async (signal) => {
    const rows = await select(statements, signal);
    const nodes = assemble(rows);
    for (const node of nodes.values()) {
      const samples = earlier.get(node.id)?.samples ?? [];
      node.samples = node.state ? [...samples.slice(1 - keptSamples), { at: rows.clock[0].now, lag: node.lag, records: node.records }] : [];
    }
    return (earlier = nodes);
  };
}

/** causeOf says why a node is not fresh: its own message, or else the state of what it stands on. */
export function causeOf(node, nodes) {
  if (node.message) return node.message;
  if (node.paused) return "Its table has sink_paused set.";
  if (node.state === "paused") return "It is paused, and changes only when it is refreshed by hand.";
  if (node.state !== "late" && node.state !== "waiting") return null;
  const above = new Set(node.inputs);
  for (const id of above) nodes.get(id).inputs.forEach((input) => above.add(input));
  const culprit = [...above].map((id) => nodes.get(id)).findLast(({ state }) => state && state !== "fresh");
  if (culprit) return `It depends on ${culprit.name}, which is ${culprit.state}.`;
  if (node.status === "connecting") return "Its topic cannot be read yet.";
  if (node.status === "joining" || node.offsets_behind > 0) return "It is catching up with its topic.";
  return node.refresh ? "A refresh is under way." : null;
}
