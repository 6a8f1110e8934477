import { useMemo } from "react";

import { live } from "../api/live";
import type { Vehicle } from "../api/rows";
import { ago, counted, number, UNKNOWN } from "../format";
import { Link, useParameter } from "../route";
import { Export, Search } from "./controls";
import { Empty, Loading, Panel } from "./Panel";
import { type Column, Table } from "./Table";
import { energyOf, FRESHNESS_TONES, FreshnessBadge, vehiclePage } from "./vehicle";

const LOW_PCT = 15;

function Level({ percent }: { percent: number | null | undefined }) {
  if (percent == null) return UNKNOWN;
  return (
    <>
      {number(percent, "%")}
      <span className={`meter ${percent < LOW_PCT ? "warn" : "idle"}`}>
        <span style={{ width: `${percent}%` }} />
      </span>
    </>
  );
}

const COLUMNS: Column<Vehicle>[] = [
  {
    title: "Vehicle",
    share: 1.35,
    value: (v) => v.vehicle_id,
    cell: (v) => (
      <Link to={vehiclePage(v.vehicle_id)} tabIndex={-1} title={v.vehicle_id}>
        {v.vehicle_id}
      </Link>
    ),
  },
  {
    title: "Status",
    share: 1.05,
    value: (v) => Object.keys(FRESHNESS_TONES).indexOf(v.freshness),
    cell: (v) => <FreshnessBadge of={v.freshness} />,
  },
  { title: "Source", from: 760, value: (v) => v.source },
  {
    title: "Ignition",
    from: 860,
    share: 0.7,
    value: (v) => (v.ignition == null ? null : v.ignition ? "On" : "Off"),
  },
  {
    title: "Speed",
    numeric: true,
    value: (v) => v.speed_kph,
    cell: (v) => number(v.speed_kph, "km/h"),
  },
  {
    title: "Fuel or charge",
    from: 560,
    share: 1.2,
    numeric: true,
    value: energyOf,
    cell: (v) => <Level percent={energyOf(v)} />,
  },
  {
    title: "Coolant",
    from: 940,
    share: 0.8,
    numeric: true,
    value: (v) => v.coolant_c,
    cell: (v) => number(v.coolant_c, "°C"),
  },
  {
    title: "Measured",
    from: 440,
    share: 1.1,
    numeric: true,
    value: (v) => -Date.parse(v.measured_at),
    cell: (v) => ago(v.measured_at, live.get().time),
  },
];

/** The vehicles that the search in the URL leaves. */
export function useSearched(vehicles: Vehicle[]): Vehicle[] {
  const wanted = useParameter("q")[0].trim().toLowerCase();
  return useMemo(
    () =>
      wanted
        ? vehicles.filter((v) => `${v.vehicle_id} ${v.source}`.toLowerCase().includes(wanted))
        : vehicles,
    [vehicles, wanted],
  );
}

interface Props {
  vehicles: Vehicle[];
  /** How many there are without the search and the filters. Undefined until that is known. */
  total: number | undefined;
  selected?: string;
  onSelect: (id: string) => void;
}

export function VehicleTable({ vehicles, total, selected, onSelect }: Props) {
  const [search, setSearch] = useParameter("q");
  const empty =
    total === undefined ? (
      <Loading />
    ) : total ? (
      <Empty title="No vehicle matches">
        Clear the search or the filter to see all {counted(total, "vehicle")}.
      </Empty>
    ) : (
      <Empty title="No vehicle has reported yet">
        Enrol a gateway with <code>waybill gateway add</code>. Its vehicles appear here with their
        first reading.
      </Empty>
    );
  return (
    <Panel
      title="Vehicles"
      className="vehicles"
      note={
        total && vehicles.length < total
          ? `${number(vehicles.length)} of ${number(total)}`
          : undefined
      }
      tools={
        <>
          <Search label="Search vehicles" value={search} onChange={setSearch} />
          <Export resource="vehicles" format="csv" />
        </>
      }
    >
      <Table
        label="Vehicles"
        sortParameter="sort"
        columns={COLUMNS}
        rows={vehicles}
        keyOf={(v) => v.vehicle_id}
        selected={selected}
        onSelect={(v) => onSelect(v.vehicle_id)}
        empty={empty}
      />
    </Panel>
  );
}
