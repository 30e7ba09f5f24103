// A chart of values over time, drawn by uPlot.
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { time } from "./format.js";
import { Card } from "./parts.jsx";

const height = 190;

const lineColours = ["--accent", "--second"];

const colour = (name) => getComputedStyle(document.body).getPropertyValue(name);

function optionsOf(labels, format, width) {
  const axis = { stroke: () => colour("--quiet"), grid: { stroke: () => colour("--line"), width: 1 }, ticks: { show: false }, font: `11px ${colour("--sans")}` };
  const line = (label, i) => {
    const stroke = () => colour(lineColours[i]);
    const fill = i === 0 ? () => `${stroke()}1c` : undefined;
    return { label, stroke, fill, width: 1.5, spanGaps: true, points: { size: 4, fill: stroke }, value: (_, value) => format(value) };
  };
  return {
    width, height, padding: [12, 28, 0, 0],
    legend: { markers: { stroke: (_, series) => `var(${lineColours[series - 1]})` } },
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range: ({ data: [times] }) => (times.length > 0 ? [Math.min(times[0], times.at(-1) - 10), times.at(-1)] : [null, null]) },
      y: { range: (_, __, most) => [0, most > 0 ? most * 1.15 : 1] },
    },
    axes: [
      { ...axis, size: 28, space: 110, grid: { show: false }, values: (_, ticks) => ticks.map(time) },
      { ...axis, size: 64, values: (_, ticks) => ticks.map(format) },
    ],
    series: [{ label: "at", value: (_, value) => time(value) }, ...labels.map(line)],
  };
}

/** Chart takes, under each label, a list of [seconds since 1970, value] in the order of time. */
export function Chart({ title, series, format }) {
  const [frame, plot] = [useRef(), useRef()];
  useEffect(() => {
    const element = frame.current;
    const chart = (plot.current = new uPlot(optionsOf(Object.keys(series), format, element.clientWidth), [[]], element));
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    return () => (observer.disconnect(), chart.destroy());
  }, []);
  useEffect(() => {
    plot.current.setData(uPlot.join(Object.values(series).map((points) => [points.map(([at]) => at), points.map(([, value]) => value)])));
  });
  return <Card title={title}><div class="chart" ref={frame} /></Card>;
}
