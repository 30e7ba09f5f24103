// The result of EXPLAIN (VERBOSE, FORMAT JSON): the paths that it takes and why, and its steps as a tree.
import { useState } from "preact/hooks";
import * as format from "./format.js";
import { Graph } from "./graph.jsx";
import { Badge, Card } from "./parts.jsx";

const figures = ["Node Type", "Description", "Plans", "Plan Rows", "Actual Rows", "Actual Loops", "Actual Total Time"];

const isReason = (label) => label.endsWith("Not Used");

function stepsOf(step, id = "0") {
  const inputs = (step.Plans ?? []).map((input, i) => stepsOf(input, `${id}.${i}`));
  const details = Object.entries(step).filter(([label]) => !figures.includes(label));
  const summary = details.find(([label]) => /Cond|Filter|Key|Delayed/.test(label))?.join(": ");
  const target = step.Description.slice(step["Node Type"].length).trim();
  const node = { id, step, details, summary, target, inputs: inputs.map(([input]) => input.id), width: 290, height: 40 + 19 * (!!summary + !!target) };
  return [node, ...inputs.flat()];
}

/** pathsOf returns a label, a state for its colour and a sentence for each way in which the plan reads a table. */
function pathsOf(steps, nodes) {
  const lakeNames = [...nodes.values()].filter((node) => node.database_name).map((node) => `${node.database_name}.${node.name}`);
  const answering = new Set(steps.flatMap(({ step }) => step["Answered From"]?.split("; ") ?? []));
  const paths = [...answering].map((name) => ["rewritten", "fresh", `${name} answers in place of the tables that the query names, since it holds the rows needed.`]);
  for (const { step, target } of steps) {
    const [type, table] = [step["Node Type"], target.replace(/^on /, "")];
    if (type === "Foreign Scan") {
      paths.push(["lake scan", "late", `${table} is read from the lake's files, since no mirror answers for it.`]);
    } else if (type === "Lazy Project" && lakeNames.includes(table)) {
      paths.push(["fetch-back", "waiting", `${step["Delayed Columns"]} comes from ${table}, only for the rows that are left, since the mirror lacks it.`]);
    } else if (type === "Index Scan") {
      const condition = Object.entries(step).find(([label]) => /Cond|Fulltext|Order By/.test(label))?.[1];
      paths.push(["index", "fresh", `${step.Description}${condition ? ` serves ${condition}` : ""}.`]);
    } else if (type === "Seq Scan" && !answering.has(table.split(" ")[0])) {
      paths.push(["scan", "paused", `${table} is scanned as it is stored.`]);
    }
  }
  const reasons = steps.flatMap(({ details }) => details.filter(([label]) => isReason(label)));
  paths.push(...reasons.map(([label, reason]) => ["not used", "paused", `${label.replace(/ Not Used$/, "")}: ${reason}.`]));
  return [...new Map(paths.map((path) => [path[2], path])).values()];
}

function Step({ node: { step, target, summary }, total, selected, onSelect }) {
  const [rows, time] = [step["Actual Rows"], step["Actual Total Time"]];
  const measured = [rows !== undefined && format.plural(rows, "row"), time !== undefined && format.duration(time / 1000)].filter(Boolean).join(" · ");
  const expected = step["Plan Rows"] !== undefined && `≈ ${format.compact(step["Plan Rows"])} ${step["Plan Rows"] === 1 ? "row" : "rows"}`;
  return (
    <button class="node step" aria-current={selected} onClick={onSelect} title={step.Description}>
      <span class="line"><strong>{step["Node Type"]}</strong><span>{step["Actual Loops"] === 0 ? "never ran" : measured || expected}</span></span>
      {target && <span class="target">{target}</span>}
      {summary && <code>{summary}</code>}
      {time > 0 && <span class="share" style={{ width: `${(100 * time) / total}%` }} />}
    </button>
  );
}

export function Plan({ plan, nodes }) {
  const steps = stepsOf(plan.Plan);
  const [selected, select] = useState("0");
  const { step, details } = steps.find(({ id }) => id === selected) ?? steps[0];
  const total = steps.reduce((sum, { step }) => sum + (step["Actual Total Time"] ?? 0), 0);
  const times = ["Planning", "Execution"].filter((phase) => `${phase} Time` in plan)
    .map((phase) => `${phase.toLowerCase()} ${format.duration(plan[`${phase} Time`] / 1000)}`);
  const paths = pathsOf(steps, nodes);
  return (
    <>
      {paths.length > 0 && (
        <Card title="Path">
          <ul class="paths">{paths.map(([label, state, why]) => <li><span><Badge state={state}>{label}</Badge></span>{why}</li>)}</ul>
        </Card>
      )}
      <Card title="Plan" aside={<span class="quiet">{times.join(" · ") || "estimated, not run"}</span>}>
        <div class="plan">
          <Graph direction="BT" gap={26} nodes={steps}
            draw={(node) => <Step node={node} total={total} selected={node.step === step} onSelect={() => select(node.id)} />} />
          <dl>
            <h3>{step.Description}</h3>
            {[["Estimated Rows", format.count(step["Plan Rows"])], ...details].map(([label, text]) => <><dt>{label}</dt><dd>{text}</dd></>)}
          </dl>
        </div>
      </Card>
    </>
  );
}
