// A directed graph. dagre places it; the nodes are HTML, over edges in SVG.
import { Graph as Model, layout } from "@dagrejs/dagre";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

const margin = 28;
const leastFit = 0.6;

function place(nodes, direction, gap) {
  const model = new Model().setGraph({ rankdir: direction, ranksep: gap, nodesep: 24, marginx: margin, marginy: margin });
  const numbers = new Map(nodes.map((node, i) => [node.id, `n${i}`]));
  for (const { id, width, height } of nodes) model.setNode(numbers.get(id), { width, height });
  const links = nodes.flatMap(({ id, inputs }) => inputs.filter((input) => numbers.has(input)).map((input) => [input, id]));
  for (const [from, to] of links) model.setEdge(numbers.get(from), numbers.get(to), {});
  layout(model);
  const box = (id) => model.node(numbers.get(id));
  const edges = links.map(([from, to]) => {
    // An edge that spans several ranks goes by the places that dagre has kept free for it.
    const between = model.edge(numbers.get(from), numbers.get(to)).points.slice(2, -2).filter((_, i) => i % 2 === 0);
    return { from, to, path: curve(box(from), between, box(to), direction === "LR") };
  });
  return { ...model.graph(), box, edges };
}

function curve(from, between, to, across) {
  const side = (box, sign) => (across ? { x: box.x + (sign * box.width) / 2, y: box.y } : { x: box.x, y: box.y - (sign * box.height) / 2 });
  const points = [side(from, 1), ...between.flatMap((point) => [-1, 1].map((sign) => side({ ...from, ...point }, sign))), side(to, -1)];
  const bends = points.slice(1).map(({ x, y }, i) => {
    const last = points[i];
    return across ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `C${last.x} ${(last.y + y) / 2} ${x} ${(last.y + y) / 2} ${x} ${y}`;
  });
  const tip = across ? "m-5 -4l5 4l-5 4" : "m-4 5l4 -5l4 5";
  return `M${points[0].x} ${points[0].y}${bends.join("")}${tip}`;
}

function useWidth(ref) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(ref.current.offsetWidth));
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return width;
}

/** Graph draws nodes, each with an id, inputs, a width and a height. Data flows to the right (LR) or upwards (BT). */
export function Graph({ nodes, direction, gap, draw, edgeClass }) {
  const shape = JSON.stringify(nodes.map(({ id, inputs, height }) => [id, inputs, height]));
  const { width, height, box, edges } = useMemo(() => place(nodes, direction, gap), [shape]);
  const frame = useRef();
  const fit = Math.max(leastFit, Math.min(1, (useWidth(frame) - 16) / width));
  const [zoom, setZoom] = useState(1);
  const scale = fit * zoom;
  const position = ({ x, y, width, height }) => ({ left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` });
  return (
    <div class="graph" ref={frame}>
      <div class="viewport">
        <div class="canvas" style={{ width: `${width}px`, height: `${height}px`, zoom: scale }}>
          <svg width={width} height={height} aria-hidden="true">
            {edges.map(({ from, to, path }) => <path d={path} class={`edge ${edgeClass?.(from, to) ?? ""}`} />)}
          </svg>
          {nodes.map((node) => <div key={node.id} class="place" style={position(box(node.id))}>{draw(node)}</div>)}
        </div>
      </div>
      <div class="zoom">
        <button aria-label="Zoom out" disabled={scale < 0.2} onClick={() => setZoom(zoom / 1.25)}>−</button>
        <button aria-label="Zoom in" disabled={scale > 1.5} onClick={() => setZoom(zoom * 1.25)}>+</button>
      </div>
    </div>
  );
}
