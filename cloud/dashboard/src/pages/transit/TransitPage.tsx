import { useMemo } from "react";

import { useRows } from "../../api/hooks";
import { live } from "../../api/live";
import type { DelayWindow, Feed, TransitVehicle } from "../../api/rows";
import { Badge, Export, Select, Stat } from "../../components/controls";
import { Await, Empty, Panel } from "../../components/Panel";
import { type Column, Table } from "../../components/Table";
import { ago, moment, number, timeOfDay } from "../../format";
import { setParameters, useParameter } from "../../route";
import { useStore } from "../../store";
import { LineHistory } from "./LineHistory";
import { type Measure, MEASURES, nameOf, toneOf, WINDOW_MS } from "./measures";
import { ServiceStatus } from "./ServiceStatus";
import { TransitMap } from "./TransitMap";

const REFRESH_MS = 5000;
/** With no window this young, a source's figures are old, whatever its feed says. */
const OLD_AFTER_MS = 3 * WINDOW_MS;

const lineColumns = (measure: Measure, old: boolean): Column<DelayWindow>[] => [
  { title: "Line", share: 1.3, value: nameOf },
  {
    title: "Mean",
    share: 1.3,
    numeric: true,
    value: (w) => w.mean_s,
    cell: (w) => (
      <Badge tone={toneOf(measure, old ? null : w.mean_s)}>{measure.format(w.mean_s)}</Badge>
    ),
  },
  { title: "P90", numeric: true, value: (w) => w.p90_s, cell: (w) => measure.format(w.p90_s) },
  { title: "Count", numeric: true, value: (w) => w.count, cell: (w) => number(w.count) },
];

/** The newest window, unless it has only just begun and says much less than the one before. */
function currentOf([newest, before]: DelayWindow[]) {
  if (!newest || !before) return newest;
  const follows = Date.parse(newest.window_start) - Date.parse(before.window_start) === WINDOW_MS;
  return follows && newest.count < before.count / 4 ? before : newest;
}

function Network({
  source,
  feed,
  sources,
  now,
}: {
  source: string;
  feed?: Feed;
  sources: string[];
  now: number;
}) {
  const [line, setLine] = useParameter("line");
  const network = useRows<DelayWindow>(
    "delay_windows",
    { source, dimension: "network", dimension_id: source, limit: 2 },
    REFRESH_MS,
  );
  const current = currentOf(network.rows);
  const within = (dimension: string) =>
    current ? { source, dimension, window_start: current.window_start } : null;
  const lines = useRows<DelayWindow>("delay_windows", within("line"), REFRESH_MS);
  const stations = useRows<DelayWindow>(
    "delay_windows",
    current ? { ...within("station"), "latitude.null": false } : null,
    2 * REFRESH_MS,
  );
  const vehicles = useRows<TransitVehicle>(
    "transit_vehicles",
    { source, "freshness.ne": "stale" },
    REFRESH_MS,
  );

  const measure = MEASURES[current?.measure ?? "delay"];
  const start = current && Date.parse(current.window_start);
  const old = feed?.freshness === "stale" || (start !== undefined && now - start > OLD_AFTER_MS);
  const columns = useMemo(() => lineColumns(measure, old), [measure, old]);
  const worstFirst = useMemo(
    () =>
      lines.rows.filter(({ count }) => count > 0).sort((a, b) => (b.mean_s ?? 0) - (a.mean_s ?? 0)),
    [lines.rows],
  );
  const lastHeard = feed?.freshness === "stale" ? feed.measured_at : current?.window_start;

  return (
    <>
      <header className="heading">
        <h1>{source}</h1>
        <Badge tone={old ? "warn" : "good"}>
          {old ? `old data: ${ago(lastHeard, now)}` : "live"}
        </Badge>
        {start && (
          <span className="note">
            window of {moment(start, "minute")}–{timeOfDay(start + WINDOW_MS, "minute")} · in
            minutes and seconds
          </span>
        )}
        {sources.length > 1 && (
          <div className="tools">
            <Select
              label="Feed"
              options={sources.map((name) => [name, name])}
              value={source}
              onChange={(name) =>
                setParameters({ source: name, line: null, station: null, map: null })
              }
            />
          </div>
        )}
      </header>
      <div className="stats">
        <Stat label={`Mean ${measure.noun}`} value={measure.format(current?.mean_s)} />
        <Stat label="P90" value={measure.format(current?.p90_s)} />
        <Stat label="Worst" value={measure.format(current?.max_s)} />
        <Stat label="Cancelled" value={number(current?.cancelled_count)} />
        <Stat label="Stations" value={number(stations.value?.data.length)} />
        <Stat label="Vehicles" value={number(vehicles.value?.data.length)} />
      </div>
      <TransitMap
        source={source}
        measure={measure}
        stations={stations.rows}
        vehicles={vehicles.rows}
        old={old}
        line={line}
        onLine={setLine}
      />
      <Panel
        title={old ? "Worst lines then" : "Worst lines now"}
        className="lines"
        tools={
          <Export resource="delay_windows" query={within("line") ?? { source }} format="csv" />
        }
      >
        <Await answer={current ? lines : network}>
          <Table
            label="Lines"
            sortParameter="sort"
            columns={columns}
            rows={worstFirst}
            keyOf={(w) => w.dimension_id}
            selected={line}
            onSelect={(w) => setLine(w.dimension_id === line ? "" : w.dimension_id)}
            empty={<Empty title="No line has been measured yet" />}
          />
        </Await>
      </Panel>
      <LineHistory source={source} line={line} measure={measure} onClear={() => setLine("")} />
    </>
  );
}

export function TransitPage() {
  const now = useStore(live).time || Date.now();
  const feeds = useRows<Feed>("feeds", {}, REFRESH_MS);
  const latest = useRows<DelayWindow>(
    "delay_windows",
    { dimension: "network", columns: "source", limit: 20 },
    REFRESH_MS,
  );
  const [chosen] = useParameter("source");
  // Feeds of positions, stops or statuses alone have no windows, so they come last.
  const measured = latest.rows.map((row) => row.source).sort();
  const sources = [...new Set([...measured, ...feeds.rows.map((feed) => feed.source)])];
  const source = sources.includes(chosen) ? chosen : latest.value && sources[0];
  return (
    <div className={source ? "page transit" : "page transit-empty"}>
      {source ? (
        <Network
          key={source}
          source={source}
          feed={feeds.rows.find((feed) => feed.source === source)}
          sources={sources}
          now={now}
        />
      ) : (
        <Panel title="Delays">
          <Await answer={latest}>
            <Empty title="No transit feed has reported yet">
              Give a gateway a source with the format <code>gtfs-rt</code> or{" "}
              <code>tfl-arrivals</code>, and its delays appear here by line and by station.
            </Empty>
          </Await>
        </Panel>
      )}
      <ServiceStatus now={now} />
    </div>
  );
}
