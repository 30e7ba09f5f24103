// The page of one table.
import { useState } from "preact/hooks";
import { literal, select, usePoll } from "./api.js";
import { Chart } from "./chart.jsx";
import { Code } from "./editor.jsx";
import * as format from "./format.js";
import { causeOf } from "./lineage.js";
import { Lineage } from "./overview.jsx";
import { Action, Badge, Card, Icon, List, Message, Stat } from "./parts.jsx";
import { openInEditor } from "./sql.jsx";

const shownHistory = 100;

const isDynamic = (node) => node.kind === "dynamic table" || node.kind === "mirror";

function statementsOf(node) {
  const name = literal(node.qualified_name);
  const statements = { about: `SELECT pg_total_relation_size(${node.id}::oid::regclass) AS size, hg_dump_script(${name}::text) AS definition` };
  if (node.rows !== null) {
    statements.indexes = `SELECT index_name, am_name, built_index_size, progress,
        (SELECT property_value FROM hologres.hg_index_properties p WHERE p.index_id = i.index_id AND property_key = 'columns') AS columns
      FROM hologres.hg_show_build_index_progress(${name}) i`;
  }
  if (isDynamic(node)) {
    statements.state = `SELECT hologres.hg_dynamic_table_state_size(${name}::text) AS size`;
    statements.history = `SELECT extract(epoch FROM refresh_end) AS at, extract(epoch FROM refresh_end - refresh_start) AS duration,
        extract(epoch FROM refresh_end - data_as_of) AS lag, refresh_type, refresh_mode, computing_resource, workers, status, rows, sqlstate, message
      FROM hologres.hg_dynamic_table_refresh_history
      WHERE schema_name = ${literal(node.schema_name)} AND dynamic_table_name = ${literal(node.table_name)} ORDER BY refresh_end`;
  }
  if (node.dead_letters) {
    statements.letters = `SELECT extract(epoch FROM failed_at) AS at, 'dead letter' AS origin, sqlstate, left(message, 2000) AS message
      FROM ${node.dead_letters} ORDER BY failed_at DESC LIMIT 20`;
  }
  return statements;
}

function Actions({ node, onDone }) {
  const paused = node.auto_refresh_enable === false;
  return (
    <div class="buttons">
      <button onClick={() => openInEditor(`SELECT * FROM ${node.qualified_name} LIMIT 100;`)}>Query</button>
      {node.state && <Action sql={`REFRESH TABLE ${node.qualified_name}`} allowed={node.may_refresh} onDone={onDone}>Refresh</Action>}
      {isDynamic(node) && (
        <>
          <Action sql={`ALTER DYNAMIC TABLE ${node.qualified_name} SET (auto_refresh_enable = ${paused})`} allowed={node.may_alter} onDone={onDone}>
            {paused ? "Resume" : "Pause"}
          </Action>
          {node.refresh
            ? <Action sql={`SELECT pg_cancel_backend(${node.refresh.pid})`} allowed={node.may_refresh} onDone={onDone}>Cancel refresh</Action>
            : <button disabled title="No refresh is running">Cancel refresh</button>}
        </>
      )}
    </div>
  );
}

function Charts({ node, history }) {
  const sampled = node.samples.map(({ at, lag }) => [at, lag]);
  if (!isDynamic(node)) {
    const rates = node.samples.slice(1).map(({ at, records }, i) => [at, Math.max(0, records - node.samples[i].records) / (at - node.samples[i].at)]);
    return (
      <div class="pair">
        <Chart title="Lag" format={format.duration} series={{ "while watched": sampled }} />
        <Chart title="Records a second" format={format.compact} series={{ applied: rates }} />
      </div>
    );
  }
  const succeeded = history.filter(({ status }) => status === "SUCCESS");
  return (
    <div class="pair">
      <Chart title="Lag" format={format.duration} series={{ "after a refresh": succeeded.map(({ at, lag }) => [at, lag]), "while watched": sampled }} />
      <Chart title="Refresh time" format={format.duration} series={{ took: succeeded.map(({ at, duration }) => [at, duration]) }} />
    </div>
  );
}

function Errors({ history = [], letters = [] }) {
  const failed = history.filter(({ status }) => status === "FAILED").map((refresh) => ({ ...refresh, origin: "refresh" }));
  const alike = Map.groupBy([...failed, ...letters].sort((a, b) => b.at - a.at), ({ message }) => message);
  const rows = [...alike.values()].map((errors) => ({ ...errors[0], times: errors.length }));
  return rows.length > 0 && (
    <Card title="Recent errors">
      <List rows={rows} columns={[
        ["Last", ({ at }) => format.time(at)],
        ["Times", ({ times }) => times, "number"],
        ["From", ({ origin }) => origin, "quiet"],
        ["SQLSTATE", ({ sqlstate }) => <code>{sqlstate}</code>],
        ["Message", ({ message }) => message, "prose"],
      ]} />
    </Card>
  );
}

const History = ({ history }) => (
  <Card title="History">
    <List rows={history.slice(-shownHistory).reverse()} empty="It has not been refreshed yet." columns={[
      ["Ended", ({ at }) => format.time(at)],
      ["Status", ({ status }) => <Badge state={{ SUCCESS: "fresh", FAILED: "failing" }[status] ?? "paused"}>{status.toLowerCase()}</Badge>],
      ["Type", ({ refresh_type }) => refresh_type, "quiet"],
      ["Mode", ({ refresh_mode }) => refresh_mode, "quiet"],
      ["Ran on", format.place, "quiet"],
      ["Took", ({ duration }) => format.duration(duration), "number"],
      ["Rows written", ({ rows }) => format.count(rows), "number"],
    ]} />
  </Card>
);

const Indexes = ({ indexes }) => (
  <Card title="Indexes">
    <List rows={indexes} empty="It has no indexes." columns={[
      ["Name", ({ index_name }) => index_name],
      ["Method", ({ am_name }) => am_name, "quiet"],
      ["Columns", ({ columns }) => <code>{columns}</code>],
      ["Size", ({ built_index_size }) => format.bytes(built_index_size), "number"],
      ["Built", ({ progress }) => `${parseFloat(progress)}%`, "number"],
    ]} />
  </Card>
);

/** Table shows a node, and calls onChange when a button may have changed it. */
export function Table({ node, nodes, onChange }) {
  const [outcome, setOutcome] = useState({ actions: 0 });
  const statements = statementsOf(node);
  const { data, error } = usePoll((signal) => select(statements, signal), JSON.stringify([statements, outcome.actions]));
  const onDone = (failure) => (setOutcome(({ actions }) => ({ failure, actions: actions + 1 })), onChange());
  const near = [...nodes.values()].filter((other) => other === node || node.inputs.includes(other.id) || other.inputs.includes(node.id));
  const cause = causeOf(node, nodes);
  return (
    <>
      <div class="title">
        <div>
          <span class="quiet"><Icon kind={node.kind} /> {node.kind}, owned by {node.owner}</span>
          <h1>{node.name} <Badge state={node.state} /></h1>
        </div>
        <Actions node={node} onDone={onDone} />
      </div>
      <Message of={outcome.failure} />
      <Message of={error} />
      <Message of={cause && { message: cause, hint: node.hint, severity: node.state === "failing" ? "ERROR" : "WARNING" }} />
      <Message of={node.sink?.message && { message: `Publishing to ${node.sink.topic} fails`, detail: node.sink.message }} />
      <div class="stats">
        {node.state && <Stat label="lag">{format.duration(node.lag)}</Stat>}
        {isDynamic(node) && <Stat label="freshness">{node.freshness}</Stat>}
        {isDynamic(node) && <Stat label="refresh mode">{node.refresh_mode}</Stat>}
        {node.topic && <Stat label="offsets behind">{format.count(node.offsets_behind)}</Stat>}
        {node.rows !== null && <Stat label="rows">{format.count(node.rows)}</Stat>}
        {node.rows !== null && <Stat label="estimated size">{format.bytes(data?.about[0].size)}</Stat>}
        {isDynamic(node) && <Stat label="estimated state">{format.bytes(data?.state[0].size)}</Stat>}
      </div>
      {data && node.state && <Charts node={node} history={data.history} />}
      {data && <Errors {...data} />}
      {near.length > 1 && <Card title="Lineage"><Lineage shown={near} nodes={nodes} current={node.id} /></Card>}
      {data && (
        <div class="pair">
          {data.history && <History history={data.history} />}
          <div class="stack">
            {data.indexes && <Indexes indexes={data.indexes} />}
            <Card title="Definition"><Code text={data.about[0].definition.trim()} /></Card>
          </div>
        </div>
      )}
    </>
  );
}
