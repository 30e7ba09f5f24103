// The pages of sessions and of advice.
import { useState } from "preact/hooks";
import { select, usePoll } from "./api.js";
import * as format from "./format.js";
import { Action, Badge, Card, List, Message } from "./parts.jsx";
import { openInEditor } from "./sql.jsx";

const activity = {
  sessions: `SELECT pid, usename, application_name, state, query, extract(epoch FROM now() - state_change) AS since
    FROM pg_stat_activity WHERE pid <> pg_backend_pid() ORDER BY state = 'active' DESC NULLS LAST, pid`,
  refreshes: `SELECT pid, table_write, refresh_type, refresh_mode, computing_resource, workers, extract(epoch FROM duration) AS since
    FROM hologres.hg_dynamic_table_refresh_activity ORDER BY refresh_start`,
};

export function Sessions() {
  const [outcome, setOutcome] = useState({ actions: 0 });
  const { data, error } = usePoll((signal) => select(activity, signal), outcome.actions);
  const onDone = (failure) => setOutcome(({ actions }) => ({ failure, actions: actions + 1 }));
  const cancel = ({ pid }) => <Action key={pid} sql={`SELECT pg_cancel_backend(${pid})`} onDone={onDone}>Cancel</Action>;
  return (
    <>
      <Message of={outcome.failure ?? error} />
      {data && (
        <>
          <Card title="Sessions">
            <List rows={data.sessions} empty="There are no other sessions." columns={[
              ["PID", ({ pid }) => pid, "quiet"],
              ["Role", ({ usename }) => usename],
              ["Application", ({ application_name }) => application_name, "quiet"],
              ["State", ({ state }) => state && <Badge state={{ active: "fresh", idle: "paused" }[state] ?? "late"}>{state}</Badge>],
              ["For", ({ since }) => format.duration(since), "number"],
              ["Statement", ({ query }) => <code>{query}</code>, "prose"],
              ["", (session) => session.state === "active" && cancel(session)],
            ]} />
          </Card>
          <Card title="Running refreshes">
            <List rows={data.refreshes} empty="No refresh is running at this moment." columns={[
              ["Table", ({ table_write }) => table_write, "prose"],
              ["Type", ({ refresh_type }) => refresh_type, "quiet"],
              ["Mode", ({ refresh_mode }) => refresh_mode, "quiet"],
              ["Runs on", format.place, "quiet"],
              ["For", ({ since }) => format.duration(since), "number"],
              ["", cancel],
            ]} />
          </Card>
        </>
      )}
    </>
  );
}

const advice = "SELECT statement, scans_saved, rows_scanned, extract(epoch FROM query_time) AS seconds FROM tarn.mirror_advice";

export function Advice() {
  const { data, error } = usePoll((signal) => select({ advice }, signal));
  return (
    <>
      <Message of={error} />
      {data && (
        <Card title="Mirrors that would save scans of a lake">
          <List rows={data.advice} empty="Since the daemon started, no query has scanned a lake table for want of a mirror." columns={[
            ["Statement", ({ statement }) => <code>{statement}</code>, "prose"],
            ["Scans saved", ({ scans_saved }) => format.count(scans_saved), "number"],
            ["Rows scanned", ({ rows_scanned }) => format.count(rows_scanned), "number"],
            ["Query time", ({ seconds }) => format.duration(seconds), "number"],
            ["", ({ statement }) => <button onClick={() => openInEditor(statement)}>Open in editor</button>],
          ]} />
        </Card>
      )}
    </>
  );
}
