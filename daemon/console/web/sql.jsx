// The SQL page: an editor, and the results or the plan of what it holds.
import { useEffect, useRef, useState } from "preact/hooks";
import { isNumeric, run } from "./api.js";
import { Editor } from "./editor.jsx";
import * as format from "./format.js";
import { Card, List, Message } from "./parts.jsx";
import { Plan } from "./plan.jsx";

const rowsAtOnce = 500;
const resultsShown = 50;

// The draft can hold a password, so it is kept in memory only.
let draft = "";

export const setDraft = (text) => (draft = text);

export function openInEditor(text) {
  setDraft(text);
  location.hash = "#/sql";
}

function Result({ result: { tag, columns, rows = [], count } }) {
  const [shown, setShown] = useState(rowsAtOnce);
  if (!columns) return <div class="message fresh">{tag || "There was no statement."}</div>;
  const part = rows.slice(0, shown);
  const aside = (
    <span class="quiet">
      {part.length < count && `the first ${format.count(part.length)} of `}{format.plural(count, "row")}{" "}
      {part.length < rows.length && <button onClick={() => setShown(shown * 4)}>Show more</button>}
    </span>
  );
  return (
    <Card title="Result" aside={aside}>
      <List rows={part} empty={count === 0 ? "No rows." : "The first row is too large to show."} columns={columns.map(({ name, type }, i) => [
        <>{name} <small>{type}</small></>, (row) => row[i] ?? <i>NULL</i>, isNumeric(type) ? "value number" : "value",
      ])} />
    </Card>
  );
}

/** planOf returns the plan in a result of EXPLAIN (FORMAT JSON), or null for any other. */
const planOf = ({ tag, columns, rows }) => (tag === "EXPLAIN" && columns[0].type === "json" && rows ? JSON.parse(rows[0][0])[0] : null);

function Answer({ answer: { results = [], notices = [], omitted = 0, error }, nodes }) {
  const hidden = omitted + Math.max(0, results.length - resultsShown);
  return (
    <>
      <Message of={error} />
      {notices.map((notice) => <Message of={notice} />)}
      {error && results.length > 0 && <p class="quiet">The statements below ran before the error. What they had not committed was rolled back.</p>}
      {results.slice(-resultsShown).map((result) => {
        const plan = planOf(result);
        return plan ? <Plan plan={plan} nodes={nodes} /> : <Result result={result} />;
      })}
      {hidden > 0 && <p class="quiet">{format.count(hidden)} more results or notices are not shown.</p>}
    </>
  );
}

function schemaOf(nodes) {
  const schema = Object.create(null);
  for (const node of nodes.values()) {
    if (!node.outside) (schema[node.schema_name] ??= Object.create(null))[node.table_name] = [];
  }
  return schema;
}

export function SQL({ nodes }) {
  const [view, running] = [useRef(), useRef()];
  const [{ answer, busy }, setState] = useState({});
  useEffect(() => () => running.current?.abort(), []);

  /** send runs the selection, or else the whole text, after a prefix. */
  async function send(prefix = "") {
    if (running.current) return;
    const { doc, selection: { main } } = view.current.state;
    const [from, to] = main.empty ? [0, doc.length] : [main.from, main.to];
    const { signal } = (running.current = new AbortController());
    setState({ busy: true });
    const answer = await run(prefix + doc.sliceString(from, to), { signal, single: prefix !== "" }).catch((error) => ({
      error: signal.aborted ? { severity: "WARNING", message: "Canceled. What had been committed stays." } : error,
    }));
    running.current = null;
    setState({ answer });
    if (answer.error?.position && view.current.state.doc === doc && main.empty) {
      view.current.dispatch({ selection: { anchor: Math.max(0, answer.error.position - 1 - prefix.length) }, scrollIntoView: true });
      view.current.focus();
    }
  }

  return (
    <>
      <section class="card">
        <Editor view={view} initial={draft} schema={schemaOf(nodes)} onChange={setDraft} onRun={send} />
        <footer class="buttons">
          <button class="primary" disabled={busy} aria-busy={busy} onClick={() => send()} title="Ctrl+Enter or ⌘+Enter">Run</button>
          <button disabled={busy} onClick={() => send("EXPLAIN (VERBOSE, FORMAT JSON) ")}>Explain</button>
          <button disabled={busy} onClick={() => send("EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) ")} title="Runs the statement, and makes its changes">
            Run and explain
          </button>
          {busy && <button onClick={() => running.current?.abort()}>Cancel</button>}
          <span class="quiet">{answer?.milliseconds ? format.duration(answer.milliseconds / 1000) : "Runs the selection, or else all."}</span>
        </footer>
      </section>
      {answer && <Answer answer={answer} nodes={nodes} />}
    </>
  );
}
