// The small parts that the pages share.
import { useState } from "preact/hooks";
import { select } from "./api.js";

const outlines = {
  topic: "M2 4.5h8M2 8h11M2 11.5h8M11 5.5 13.5 8 11 10.5",
  sink: "M2 8h8M7.5 5.5 10 8l-2.5 2.5M10 3h3.5v10H10",
  "lake table": "M2 4.5q1.5-2 3 0t3 0 3 0 3 0M2 8q1.5-2 3 0t3 0 3 0 3 0M2 11.5q1.5-2 3 0t3 0 3 0 3 0",
  table: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  "source table": "M2.5 3h11v10h-11zM2.5 6.5h11M5 9.8h5.5M9 8.3l1.5 1.5L9 11.3",
  "dynamic table": "M9 2 3.5 9H8l-1 5 5.5-7H8z",
  mirror: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  view: "M1.5 8Q4 3.5 8 3.5T14.5 8Q12 12.5 8 12.5T1.5 8zM8 6.3a1.7 1.7 0 1 0 .01 0",
};

export const Icon = ({ kind }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d={outlines[kind]} /></svg>
);

export const Badge = ({ state, children }) => state && <span class={`badge ${state}`}>{children ?? state}</span>;

export const Empty = ({ children }) => <p class="empty">{children}</p>;

export const Card = ({ title, aside, children }) => (
  <section class="card" aria-label={title}>
    <header><h2>{title}</h2>{aside}</header>
    {children}
  </section>
);

export const Stat = ({ label, state, children }) => (
  <div class={`stat ${state ?? ""}`}><span>{label}</span><strong>{children}</strong></div>
);

/** Message shows an error, a warning or a notice of the server. */
export const Message = ({ of }) => of && (
  <div class={`message ${{ WARNING: "late", NOTICE: "waiting" }[of.severity] ?? "failing"}`} role="alert">
    {of.code && <code>{of.code}</code>} {of.message}
    {of.detail && <p>{of.detail}</p>}
    {of.hint && <p>{of.hint}</p>}
  </div>
);

/** List is a table. Each column is a heading, a function from a row to its cell, and a class. */
export function List({ rows, columns, empty }) {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div class="scroll">
      <table>
        <thead><tr>{columns.map(([heading, , style]) => <th class={style}>{heading}</th>)}</tr></thead>
        <tbody>{rows.map((row) => <tr>{columns.map(([, cell, style]) => <td class={style}>{cell(row)}</td>)}</tr>)}</tbody>
      </table>
    </div>
  );
}

/** Action is a button that runs a statement, and then calls onDone with its error or null. */
export function Action({ sql, allowed = true, onDone, children }) {
  const [busy, setBusy] = useState(false);
  async function act() {
    setBusy(true);
    onDone(await select({ sql }).then(() => null, (error) => error));
    setBusy(false);
  }
  return (
    <button onClick={act} disabled={busy || !allowed} aria-busy={busy} title={allowed ? sql : "Your role lacks the privilege"}>{children}</button>
  );
}

export const tableLink = (node) => `#/table/${node.id}`;
