// The first page: how many tables are in each state, the lineage, and the list of tables.
import { useState } from "preact/hooks";
import * as format from "./format.js";
import { Graph } from "./graph.jsx";
import { causeOf, states } from "./lineage.js";
import { Badge, Card, Empty, Icon, List, Stat, tableLink } from "./parts.jsx";

function figuresOf(node) {
  if (node.kind === "sink") return [node.behind ? (node.state ? "behind" : "publishing") : "up to date"];
  if (node.kind === "topic") return ["Kafka"];
  if (node.database_name) return [`in ${node.database_name}`];
  if (node.rows === null) return ["computed when read"];
  const progress = node.refresh?.lake_progress;
  const lag = progress != null ? `${Math.floor(progress * 100)}% copied` : node.lag != null && `lag ${format.duration(node.lag)}`;
  return [`${format.compact(node.rows)} ${node.rows === 1 ? "row" : "rows"}`, lag];
}

function Node({ node, nodes, current }) {
  const Tag = node.outside ? "div" : "a";
  const [left, right] = figuresOf(node);
  return (
    <Tag class={`node ${node.state ?? ""} ${node.outside ? "outside" : ""}`} href={node.outside ? undefined : tableLink(node)}
      aria-current={current} title={[node.name, causeOf(node, nodes)].filter(Boolean).join("\n")}>
      <span class="line kind"><span><Icon kind={node.kind} /> {node.kind}</span><Badge state={node.state} /></span>
      <strong>{node.name}</strong>
      <span class="line"><span>{left}</span><span>{right}</span></span>
    </Tag>
  );
}

/** Lineage draws some of the nodes. */
export function Lineage({ shown, nodes, current }) {
  return (
    <Graph direction="LR" gap={46} nodes={shown.map((node) => ({ ...node, width: 196, height: 86 }))}
      draw={(node) => <Node node={node} nodes={nodes} current={node.id === current} />}
      edgeClass={(from, to) => nodes.get(to).state ?? nodes.get(from).state} />
  );
}

/** matching returns the nodes whose names hold a text, with all that they come from and lead to. */
function matching(nodes, text) {
  const all = [...nodes.values()];
  const found = all.filter((node) => node.name.toLowerCase().includes(text.toLowerCase())).map((node) => node.id);
  if (found.length === all.length) return all;
  const [above, below] = [new Set(found), new Set(found)];
  for (const id of above) nodes.get(id).inputs.forEach((input) => above.add(input));
  for (const id of below) all.filter((node) => node.inputs.includes(id)).forEach((node) => below.add(node.id));
  return all.filter(({ id }) => above.has(id) || below.has(id));
}

const mostDrawn = 300;

const rank = ({ state }) => (state ? states.indexOf(state) : states.length);

export function Overview({ nodes }) {
  const [filter, setFilter] = useState("");
  const shown = matching(nodes, filter);
  const read = new Set(shown.flatMap((node) => node.inputs));
  const linked = shown.filter((node) => node.state || node.inputs.length > 0 || read.has(node.id));
  const tables = shown.filter((node) => !node.outside).sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  const search = <input type="search" placeholder="Filter by name" aria-label="Filter by name" onInput={(event) => setFilter(event.target.value)} />;
  return (
    <>
      <div class="stats">
        {states.toReversed().map((state) => {
          const count = [...nodes.values()].filter((node) => node.state === state).length;
          return <Stat label={state} state={count > 0 ? state : "none"}>{count}</Stat>;
        })}
      </div>
      <Card title="Lineage" aside={search}>
        {linked.length === 0 && <Empty>{filter ? "No name matches." : "Source tables, mirrors and dynamic tables appear here, if your role may read them."}</Empty>}
        {linked.length > mostDrawn && <Empty>Filter by name to draw a part of these {format.count(linked.length)} tables and topics.</Empty>}
        {linked.length > 0 && linked.length <= mostDrawn && <Lineage shown={linked} nodes={nodes} />}
      </Card>
      <Card title="Tables">
        <List rows={tables} empty="There are none to show." columns={[
          ["Name", (node) => <a href={tableLink(node)}><Icon kind={node.kind} /> {node.name}</a>],
          ["Kind", (node) => node.kind, "quiet"],
          ["State", (node) => <Badge state={node.state} />],
          ["Lag", (node) => format.duration(node.lag), "number"],
          ["Freshness", (node) => node.freshness ?? "–", "number"],
          ["Rows", (node) => format.count(node.rows), "number"],
          ["Why it is not fresh", (node) => causeOf(node, nodes), "prose"],
        ]} />
      </Card>
    </>
  );
}
