import { useMemo } from "react";

import { useRows } from "../../api/hooks";
import type { DelayWindow } from "../../api/rows";
import { Chart } from "../../components/Chart";
import { withGaps } from "../../components/gaps";
import { Await, Empty, Panel } from "../../components/Panel";
import { type Measure, nameOf, WINDOW_MS } from "./measures";

const DAY_OF_WINDOWS = 288;
const CLOCK_STEPS = [1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400];

interface Props {
  source: string;
  /** Empty for the whole network. */
  line: string;
  measure: Measure;
  onClear: () => void;
}

export function LineHistory({ source, line, measure, onClear }: Props) {
  const subject = line
    ? { dimension: "line", dimension_id: line }
    : { dimension: "network", dimension_id: source };
  const windows = useRows<DelayWindow>(
    "delay_windows",
    { source, ...subject, limit: DAY_OF_WINDOWS },
    10_000,
  );
  const [newest] = windows.rows;
  const { times, lines } = useMemo(() => {
    const { times, slots } = withGaps(
      windows.rows.toReversed(),
      (row) => row.window_start,
      WINDOW_MS,
    );
    const figures = [
      ["Mean", "mean_s"],
      ["P90", "p90_s"],
      ["Worst", "max_s"],
    ] as const;
    return {
      times,
      lines: figures.map(([name, column]) => ({
        name,
        values: slots.map((slot) => slot && slot[column]),
      })),
    };
  }, [windows.rows]);
  const end = times.at(-1) ?? 0;
  const start = Math.max(
    Math.min(times[0] ?? 0, end - 6 * WINDOW_MS),
    end - DAY_OF_WINDOWS * WINDOW_MS,
  );
  return (
    <Panel
      title={line ? `Line ${newest ? nameOf(newest) : line}` : "Whole network"}
      className="history"
      note={!line && "choose a line for its own history"}
      tools={
        line && (
          <button type="button" className="quiet" onClick={onClear}>
            Show all lines
          </button>
        )
      }
    >
      <Await answer={windows}>
        {newest ? (
          <Chart
            title={`Five-minute ${measure.noun}`}
            times={times}
            lines={lines}
            span={[start, end + WINDOW_MS / 5]}
            format={measure.format}
            steps={CLOCK_STEPS}
            fromZero
          />
        ) : (
          <Empty title="No measurements yet" />
        )}
      </Await>
    </Panel>
  );
}
