import { useMemo } from "react";

import { useRows } from "../../api/hooks";
import type { StageSample } from "../../api/rows";
import { Chart, type Line } from "../../components/Chart";
import { Segments } from "../../components/controls";
import { withGaps } from "../../components/gaps";
import { Await, Empty, Panel } from "../../components/Panel";
import { type Column, Table } from "../../components/Table";
import { compact, number } from "../../format";
import { useParameter } from "../../route";

const RANGES = [
  ["15", "15 min"],
  ["60", "1 h"],
  ["1440", "24 h"],
] as const;
const MOST_LINES = 6;

/** A stage's reading of a topic, over all its partitions. */
interface Flow {
  name: string;
  stage: string;
  topic: string;
  lag: number;
  rate: number;
}

const COLUMNS: Column<Flow>[] = [
  { title: "Topic", share: 2.3, value: (f) => f.topic },
  { title: "Stage", value: (f) => f.stage },
  {
    title: "Per s",
    numeric: true,
    value: (f) => f.rate,
    cell: (f) => number(f.rate, "", 1),
  },
  { title: "Lag", numeric: true, value: (f) => f.lag, cell: (f) => number(f.lag) },
];

/** `samples` are the newest first. */
function currentFlows(samples: StageSample[]): Flow[] {
  const flows = new Map<string, Flow>();
  for (const { sampled_at, stage, topic, lag, read_per_s } of samples) {
    if (sampled_at !== samples[0]?.sampled_at) break;
    const name = `${topic}:${stage}`;
    const flow = flows.get(name) ?? { name, stage, topic, lag: 0, rate: 0 };
    flows.set(name, { ...flow, lag: flow.lag + lag, rate: flow.rate + (read_per_s ?? 0) });
  }
  return [...flows.values()].sort((a, b) => a.name.localeCompare(b.name));
}

/** A line for each partition; of many, those that were furthest behind. */
function partitionLines(samples: StageSample[]) {
  const moments = new Map<string, StageSample[]>();
  const peaks = new Map<number, number>();
  for (const sample of samples) {
    const moment = moments.get(sample.sampled_at) ?? [];
    moment[sample.partition] = sample;
    moments.set(sample.sampled_at, moment);
    peaks.set(sample.partition, Math.max(peaks.get(sample.partition) ?? 0, sample.lag));
  }
  const shown = [...peaks]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MOST_LINES)
    .map(([partition]) => partition)
    .sort((a, b) => a - b);
  const { times, slots } = withGaps([...moments], ([time]) => time, 90_000);
  const lines = (column: "lag" | "read_per_s"): Line[] =>
    shown.map((partition) => ({
      name: `p${partition}`,
      values: slots.map((slot) => slot?.[1][partition]?.[column] ?? null),
    }));
  return { times, rates: lines("read_per_s"), lags: lines("lag"), partitions: peaks.size };
}

export function Stages({ now }: { now: number }) {
  const [chosen, choose] = useParameter("flow", "waybill.telemetry:load");
  const [minutes, setMinutes] = useParameter("minutes", "15");
  const latest = useRows<StageSample>("stage_history", { from: "-20s" }, 5000);
  const flows = useMemo(() => currentFlows(latest.rows), [latest.rows]);
  const [topic, stage] = chosen.split(":");
  const history = useRows<StageSample>(
    "stage_history",
    {
      stage,
      topic,
      from: `-${minutes}m`,
      order: "asc",
      columns: "sampled_at,partition,lag,read_per_s",
    },
    minutes === "15" ? 5000 : 30_000,
  );
  const { times, rates, lags, partitions } = useMemo(
    () => partitionLines(history.rows),
    [history.rows],
  );
  const end = times.at(-1) ?? now;
  const span: [number, number] = [
    Math.max(end - Number(minutes) * 60_000, Math.min(times[0] ?? 0, end - 120_000)),
    end,
  ];
  const which =
    partitions > MOST_LINES
      ? `the ${MOST_LINES} of ${partitions} partitions with the most lag`
      : "by partition";
  return (
    <Panel
      title="Throughput and lag"
      className="stages"
      note={`${topic} to ${stage}, ${which}`}
      tools={<Segments label="Range" options={[...RANGES]} value={minutes} onChange={setMinutes} />}
    >
      <Await answer={latest}>
        <div className="flows">
          <Table
            label="Topics"
            sortParameter="topics"
            columns={COLUMNS}
            rows={flows}
            keyOf={(f) => f.name}
            selected={chosen}
            onSelect={(f) => choose(f.name)}
            empty={
              <Empty title="No current sample">
                One is taken every five seconds, while Kafka answers.
              </Empty>
            }
          />
          <Chart
            title="Messages a second"
            times={times}
            lines={rates}
            span={span}
            format={compact}
            fromZero
          />
          <Chart
            title="Messages behind"
            times={times}
            lines={lags}
            span={span}
            format={compact}
            fromZero
          />
        </div>
      </Await>
    </Panel>
  );
}
