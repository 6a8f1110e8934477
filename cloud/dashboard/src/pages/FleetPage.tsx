import { useEffect, useEffectEvent, useMemo } from "react";

import { useRows } from "../api/hooks";
import type { Geofence, Vehicle, VehicleEvent } from "../api/rows";
import { useFleet } from "../api/useFleet";
import { Facts, Select, Stat, type Tone } from "../components/controls";
import { EVENT_KINDS, EventList } from "../components/EventList";
import { Await, Empty, Loading, Panel } from "../components/Panel";
import { FreshnessBadge, isMoving, vehiclePage } from "../components/vehicle";
import { useSearched, VehicleTable } from "../components/VehicleTable";
import { ago, duration, number, secondsBetween, UNKNOWN } from "../format";
import { useMap } from "../map/context";
import { Fences } from "../map/Fences";
import { pointOf, pointsOf } from "../map/geometry";
import { MapView } from "../map/MapView";
import { Card } from "../map/overlays";
import { Vehicles } from "../map/Vehicles";
import { Link, useParameter } from "../route";

const FILTERS: { name: string; label: string; tone?: Tone; test: (vehicle: Vehicle) => boolean }[] =
  [
    { name: "", label: "Vehicles", test: () => true },
    { name: "moving", label: "Moving", test: isMoving },
    { name: "off", label: "Ignition off", test: (v) => v.ignition === false },
    { name: "live", label: "Live", tone: "good", test: (v) => v.freshness === "live" },
    { name: "delayed", label: "Delayed", tone: "warn", test: (v) => v.freshness === "delayed" },
    { name: "stale", label: "Stale", tone: "idle", test: (v) => v.freshness === "stale" },
  ];

function VehicleCard({
  vehicle,
  now,
  onClose,
}: {
  vehicle: Vehicle;
  now: number;
  onClose: () => void;
}) {
  const map = useMap();
  const bringIntoView = useEffectEvent(() => {
    const point = pointOf(vehicle);
    if (point && !map.getBounds().contains(point)) map.panTo(point);
  });
  useEffect(() => bringIntoView(), [vehicle.vehicle_id]);
  const lateBy = secondsBetween(vehicle.measured_at, vehicle.received_at);
  return (
    <Card
      title={vehicle.vehicle_id}
      badge={<FreshnessBadge of={vehicle.freshness} />}
      onClose={onClose}
    >
      <Facts
        facts={{
          Speed: number(vehicle.speed_kph, "km/h"),
          Fuel: number(vehicle.fuel_pct, "%"),
          Charge: number(vehicle.battery_pct, "%"),
          Odometer: number(vehicle.odometer_km, "km"),
          Measured: ago(vehicle.measured_at, now),
          Arrived: vehicle.freshness === "delayed" ? `${duration(lateBy)} late` : null,
        }}
      />
      <Link className="button" to={vehiclePage(vehicle.vehicle_id)}>
        Trips and history
      </Link>
    </Card>
  );
}

/** All kinds come from the stream. One kind is asked for, as its last ones may be long ago. */
function EventFeed({ latest, except }: { latest: VehicleEvent[] | undefined; except: string[] }) {
  const [type, setType] = useParameter("event");
  const ofType = useRows<VehicleEvent>(
    "events",
    type ? { type, "source.ne": except, limit: 200 } : null,
    3000,
  );
  const kinds = Object.entries(EVENT_KINDS).map(([value, { name }]) => [value, name] as const);
  const list = (events: VehicleEvent[]) => (
    <EventList
      events={events}
      named
      empty={
        <Empty title="All quiet">
          Hard brakes, speeding, idling, low fuel and geofence crossings appear here as they happen.
        </Empty>
      }
    />
  );
  return (
    <Panel
      title="Events"
      className="feed"
      tools={
        <Select
          label="Kind of event"
          options={[["", "All kinds"], ...kinds]}
          value={type}
          onChange={setType}
        />
      }
    >
      {type ? (
        <Await answer={ofType}>{list(ofType.rows)}</Await>
      ) : latest ? (
        list(latest.filter(({ source }) => !except.includes(source)))
      ) : (
        <Loading />
      )}
    </Panel>
  );
}

export function FleetPage() {
  const { ready, time, vehicles, events, transitSources } = useFleet();
  const fences = useRows<Geofence>("geofences", {}, 15_000);
  const [filter, setFilter] = useParameter("show");
  const [selected, select] = useParameter("vehicle");
  const searched = useSearched(vehicles);
  const shown = useMemo(
    () => searched.filter(FILTERS.find(({ name }) => name === filter)?.test ?? (() => true)),
    [searched, filter],
  );
  const chosen = selected ? vehicles.find(({ vehicle_id }) => vehicle_id === selected) : undefined;
  // A fleet that is just starting is framed again each time that it doubles.
  const placed = useMemo(() => vehicles.filter((v) => v.latitude != null).length, [vehicles]);

  return (
    <div className="page fleet">
      <div className="stats">
        {FILTERS.map(({ name, label, tone, test }) => (
          <Stat
            key={name}
            label={label}
            tone={tone}
            value={ready ? number(vehicles.filter(test).length) : UNKNOWN}
            pressed={name === filter}
            onClick={() => setFilter(name === filter ? "" : name)}
          />
        ))}
      </div>
      <MapView
        label="Map of the fleet"
        subject={placed ? String(Math.floor(Math.log2(placed))) : undefined}
        frame={() => pointsOf(shown)}
      >
        <Fences fences={fences.rows} />
        <Vehicles vehicles={shown} selected={selected} onPick={select} />
        {chosen && <VehicleCard vehicle={chosen} now={time} onClose={() => select("")} />}
      </MapView>
      <VehicleTable
        vehicles={shown}
        total={ready ? vehicles.length : undefined}
        selected={selected}
        onSelect={select}
      />
      <EventFeed latest={ready ? events : undefined} except={transitSources} />
    </div>
  );
}
