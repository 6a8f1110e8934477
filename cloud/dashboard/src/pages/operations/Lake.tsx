import { useRows } from "../../api/hooks";
import { Badge, Export, type Tone } from "../../components/controls";
import { Panel, Problem } from "../../components/Panel";
import { type Column, Table } from "../../components/Table";
import { ago, number } from "../../format";

interface Run {
  id: string;
  started_at: string;
  state: "running" | "passed" | "accepted" | "failed" | "error" | "interrupted";
  error: string | null;
}

interface Check {
  name: string;
  subject: string;
  passed: boolean;
  detail: string | null;
}

interface Mart {
  name: string;
  owner: string;
  row_count: number;
  published_at: string;
  freshness: "fresh" | "stale";
}

const REFRESH_MS = 10_000;

const TONES: Record<Run["state"], Tone> = {
  running: "info",
  passed: "good",
  accepted: "warn",
  interrupted: "warn",
  failed: "bad",
  error: "bad",
};

const martColumns = (now: number): Column<Mart>[] => [
  { title: "Mart", share: 2.2, value: (m) => m.name },
  { title: "Owner", share: 1.7, from: 560, value: (m) => m.owner },
  { title: "Rows", numeric: true, value: (m) => m.row_count, cell: (m) => number(m.row_count) },
  {
    title: "Published",
    share: 1.2,
    numeric: true,
    value: (m) => m.published_at,
    cell: (m) => (
      <Badge tone={m.freshness === "fresh" ? "good" : "warn"}>
        {m.freshness === "fresh" ? ago(m.published_at, now) : "stale"}
      </Badge>
    ),
  },
];

/** The last build's verdict and the marts. The lake is optional: with no build there is no panel. */
export function Lake({ now }: { now: number }) {
  const runs = useRows<Run>("lake_runs", { limit: 2 }, REFRESH_MS).rows;
  const run = runs.find(({ state }) => state !== "running") ?? runs[0];
  const checks = useRows<Check>("lake_checks", run ? { run_id: run.id } : null, REFRESH_MS).rows;
  const marts = useRows<Mart>("lake_marts", run ? {} : null, REFRESH_MS).rows;
  if (!run) return null;

  const failed = checks.filter(({ passed }) => !passed);
  const tally = `, ${number(checks.length - failed.length)} of ${number(checks.length)} checks passed`;
  return (
    <Panel
      title="Lake"
      className="lake"
      note={`built ${ago(run.started_at, now)}${checks.length ? tally : ""}`}
      tools={
        <>
          <Badge tone={TONES[run.state]}>{run.state}</Badge>
          <Export resource="lake_checks" query={{ run_id: run.id }} format="csv" />
        </>
      }
    >
      <div className="findings">
        <Problem>{run.error}</Problem>
        {failed.map(({ name, subject, detail }) => (
          <Problem key={`${name} ${subject}`}>
            <strong>{name}</strong> of {subject}: {detail}
          </Problem>
        ))}
      </div>
      <Table
        label="Marts"
        sortParameter="marts"
        columns={martColumns(now)}
        rows={marts}
        keyOf={(m) => m.name}
        empty={null}
      />
    </Panel>
  );
}
