import { useEffect, useEffectEvent, useMemo, useState } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";

import { day, moment, timeOfDay, UNKNOWN } from "../format";
import { useStore } from "../store";
import { colour, theme } from "../theme";
import { useSize } from "./useSize";

const COLOURS = 6; // --series-0 and on, in styles/theme.css.
const FONT = '11px "Inter Variable", sans-serif';
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
);

export interface Line {
  name: string;
  /** One for each time. A null breaks the line, and undefined is passed over. */
  values: (number | null | undefined)[];
}

interface Props {
  title: string;
  /** In milliseconds, ascending. */
  times: number[];
  lines: Line[];
  span: [number, number];
  format: (value: number) => string;
  formatTick?: (value: number) => string;
  /** What the distance between grid lines may be. */
  steps?: number[];
  fromZero?: boolean;
  /** A drag across the chart chose a shorter span. */
  onZoom?: (from: number, to: number) => void;
  onHover?: (index: number | null) => void;
}

function timeTick(time: number, step: number): string {
  const midnight = new Date(time).setHours(0, 0, 0, 0) === time;
  return midnight ? day(time) : timeOfDay(time, step < 60_000 ? "second" : "minute");
}

/** Lines over time, under a legend that gives the newest values or those at the pointer. */
export function Chart(props: Props) {
  const { title, times, lines, span, format, steps = WHOLE_STEPS, fromZero = false } = props;
  const { ref, element, width, height } = useSize();
  const [plot, setPlot] = useState<uPlot>();
  const [hovered, setHovered] = useState<number | null>(null);
  const shade = useStore(theme);
  const lineCount = lines.length;
  const zoomable = Boolean(props.onZoom);

  const tick = useEffectEvent((value: number) => (props.formatTick ?? format)(value));
  const hover = useEffectEvent((index: number | null) => {
    setHovered(index);
    props.onHover?.(index);
  });
  const zoom = useEffectEvent((from: number, to: number) => props.onZoom?.(from, to));

  useEffect(() => {
    if (!element) return;
    const axis = { stroke: colour("muted"), font: FONT, ticks: { show: false }, gap: 4 };
    const series = Array.from({ length: lineCount }, (_, index): uPlot.Series => {
      const stroke = colour(`series-${index % COLOURS}`);
      const fill = lineCount === 1 && fromZero ? `${stroke}1a` : undefined;
      return { stroke, fill, width: 1.5, points: { size: 4, fill: stroke, space: 24 } };
    });
    const made = new uPlot(
      {
        width: element.clientWidth,
        height: element.clientHeight,
        ms: 1,
        padding: [8, 16, 0, 0],
        legend: { show: false },
        cursor: { y: false, sync: { key: "time" }, drag: { x: zoomable, setScale: false } },
        scales: {
          y: {
            range: (_, min, max) =>
              fromZero
                ? uPlot.rangeNum(Math.min(min, 0), Math.max(max, 1), 0.1, true)
                : uPlot.rangeNum(min - 1, max + 1, 0.1, true),
          },
        },
        axes: [
          {
            ...axis,
            size: 24,
            space: 80,
            grid: { show: false },
            values: (_, at, _axis, _space, step) => at.map((time) => timeTick(time, step)),
          },
          {
            ...axis,
            size: 52,
            space: 26,
            incrs: steps,
            grid: { stroke: colour("line"), width: 1 },
            values: (_, at) => at.map((value) => tick(value)),
          },
        ],
        series: [{}, ...series],
        hooks: {
          setCursor: [({ cursor }) => hover(cursor.idx ?? null)],
          setSelect: [
            (self) => {
              const { left, width: across } = self.select;
              if (across > 8) zoom(self.posToVal(left, "x"), self.posToVal(left + across, "x"));
              self.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
            },
          ],
        },
      },
      [[], ...series.map(() => [])],
      element,
    );
    setPlot(made);
    return () => made.destroy();
  }, [element, lineCount, steps, fromZero, zoomable, shade]);

  const [from, to] = span;
  useEffect(() => {
    if (plot?.series.length !== lines.length + 1 || !width) return;
    plot.batch(() => {
      plot.setSize({ width, height });
      plot.setData([times, ...lines.map(({ values }) => values)]);
      plot.setScale("x", { min: from, max: to });
    });
  }, [plot, times, lines, from, to, width, height]);

  const newest = useMemo(
    () => lines.map(({ values }) => values.findLast((value) => value != null)),
    [lines],
  );
  return (
    <figure className="chart" aria-label={title}>
      <figcaption>
        <span className="name">{title}</span>
        {hovered !== null && <span className="note">{moment(times[hovered])}</span>}
        <span className="legend">
          {lines.map(({ name, values }, index) => {
            const value = hovered === null ? newest[index] : values[hovered];
            return (
              <span key={name} className={name ? `key series-${index % COLOURS}` : undefined}>
                {name} <b>{value == null ? UNKNOWN : format(value)}</b>
              </span>
            );
          })}
        </span>
      </figcaption>
      <div className="plot" ref={ref} />
    </figure>
  );
}
