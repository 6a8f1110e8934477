import { useMemo, useState } from "react";

import { path } from "../../api/client";
import { useAnswer, useRows } from "../../api/hooks";
import { live } from "../../api/live";
import type { Geofence, Series, Trip, Vehicle, VehicleEvent } from "../../api/rows";
import { Export } from "../../components/controls";
import { EventList } from "../../components/EventList";
import { withGaps } from "../../components/gaps";
import { Await, Empty, Panel } from "../../components/Panel";
import { type Column, Table } from "../../components/Table";
import { FreshnessBadge, vehiclePage } from "../../components/vehicle";
import { useSearched, VehicleTable } from "../../components/VehicleTable";
import { ago, duration, moment, number } from "../../format";
import { Fences } from "../../map/Fences";
import { pointsOf } from "../../map/geometry";
import { MapView } from "../../map/MapView";
import { Markers } from "../../map/Markers";
import { markersOf } from "../../map/Vehicles";
import { Link, navigate, useParameter } from "../../route";
import { useStore } from "../../store";
import { SignalCharts } from "./SignalCharts";
import { chooseSpan, SpanPicker, useSpan } from "./span";
import { Track } from "./Track";

const MOST_LISTED = 500;
/** A track that is still growing would drive off the map. */
const REFRAME_MS = 20_000;

const TRIP_COLUMNS: Column<Trip>[] = [
  {
    title: "Start",
    share: 1.2,
    value: (t) => t.started_at,
    cell: (t) => moment(t.started_at, "minute"),
  },
  {
    title: "Time",
    numeric: true,
    value: (t) => t.duration_s,
    cell: (t) => (t.ended_at ? duration(t.duration_s) : "under way"),
  },
  {
    title: "Distance",
    numeric: true,
    value: (t) => t.distance_km,
    cell: (t) => number(t.distance_km, "km", 1),
  },
  {
    title: "Top speed",
    numeric: true,
    value: (t) => t.top_speed_kph,
    cell: (t) => number(t.top_speed_kph, "km/h"),
  },
];

function Trips({ id, from }: { id: string; from: string }) {
  const trips = useRows<Trip>("trips", { vehicle_id: id, limit: MOST_LISTED }, 10_000);
  const show = ({ started_at, ended_at }: Trip) =>
    chooseSpan(Date.parse(started_at), ended_at ? Date.parse(ended_at) + 1000 : undefined);
  return (
    <Panel
      title="Trips"
      className="trips"
      note={trips.value?.next_cursor && `the last ${MOST_LISTED}`}
      tools={<Export resource="trips" query={{ vehicle_id: id }} format="csv" />}
    >
      <Await answer={trips}>
        <Table
          label="Trips"
          sortParameter="trips"
          columns={TRIP_COLUMNS}
          rows={trips.rows}
          keyOf={(t) => t.id}
          selected={trips.rows.find((t) => t.started_at === from)?.id}
          onSelect={show}
          empty={<Empty title="No trips yet">A trip starts when the vehicle moves off.</Empty>}
        />
      </Await>
    </Panel>
  );
}

function NoReadings({ vehicle }: { vehicle: Vehicle | undefined }) {
  const last = vehicle && Date.parse(vehicle.measured_at);
  return (
    <Empty title="No readings in this range">
      {last ? (
        <button type="button" onClick={() => chooseSpan(last - 3_600_000, last + 1000)}>
          Show its last hour, up to {moment(last, "minute")}
        </button>
      ) : (
        "No vehicle has reported under this id."
      )}
    </Empty>
  );
}

function History({ id }: { id: string }) {
  const { time, vehicles } = useStore(live);
  const vehicle = vehicles.find(({ vehicle_id }) => vehicle_id === id);
  const span = useSpan();
  const query = { vehicle_id: id, ...span };
  const growing = !span.to || Date.parse(span.to) > time;
  const refreshMs = !growing ? undefined : span.from === "-15m" ? 3000 : 15_000;
  const series = useAnswer<Series>(path("series", { ...query, points: 1500 }), refreshMs);
  const events = useRows<VehicleEvent>("events", { ...query, limit: MOST_LISTED }, refreshMs);
  const fences = useRows<Geofence>("geofences", {});
  const [hovered, setHovered] = useState<number | null>(null);

  const { data, step_s = 0, sampled, from = "", to = "" } = series.value ?? {};
  const { times, slots } = useMemo(
    () => withGaps(data ?? [], (row) => row.measured_at, Math.max(60_000, 2500 * step_s)),
    [data, step_s],
  );
  const present = useMemo(() => (vehicle && !span.to ? [vehicle] : []), [vehicle, span.to]);
  const markers = useMemo(() => markersOf(present), [present]);

  return (
    <div className="page vehicle">
      <header className="heading">
        <Link className="note" to="/vehicle">
          Vehicles /
        </Link>
        <h1>{id}</h1>
        {vehicle && <FreshnessBadge of={vehicle.freshness} />}
        {vehicle && (
          <span className="note">
            {vehicle.source} · measured {ago(vehicle.measured_at, time)}
          </span>
        )}
        <div className="tools">
          <SpanPicker now={time || Date.now()} />
        </div>
      </header>
      <MapView
        label="Map of the track"
        subject={data && `${span.from} ${span.to ?? Math.floor(time / REFRAME_MS)}`}
        frame={() => pointsOf([...(data ?? []), ...present])}
      >
        <Fences fences={fences.rows} />
        <Track slots={slots} events={events.rows} hovered={hovered} />
        <Markers markers={markers} />
      </MapView>
      <Trips id={id} from={span.from} />
      <Panel
        title="Signals"
        className="signals"
        note={
          sampled ? `sampled every ${duration(step_s)} · zoom in for every peak` : "drag to zoom"
        }
        tools={
          <>
            <Export resource="readings" query={query} format="csv" />
            <Export resource="readings" query={query} format="geojson" />
          </>
        }
      >
        <Await answer={series}>
          {slots.length ? (
            <SignalCharts
              times={times}
              slots={slots}
              span={[Date.parse(from), Date.parse(to)]}
              onHover={setHovered}
            />
          ) : (
            <NoReadings vehicle={vehicle} />
          )}
        </Await>
      </Panel>
      <Panel
        title="Events"
        className="feed"
        note={events.value?.next_cursor && `the last ${MOST_LISTED}`}
        tools={<Export resource="events" query={query} format="csv" />}
      >
        <Await answer={events}>
          <EventList events={events.rows} empty={<Empty title="No events in this range" />} />
        </Await>
      </Panel>
    </div>
  );
}

function Chooser() {
  const { time, vehicles } = useStore(live);
  return (
    <div className="page chooser">
      <header className="heading">
        <h1>Choose a vehicle</h1>
        <span className="note">to see its trips, its track and its signals</span>
      </header>
      <VehicleTable
        vehicles={useSearched(vehicles)}
        total={time ? vehicles.length : undefined}
        onSelect={(id) => navigate(vehiclePage(id))}
      />
    </div>
  );
}

export function VehiclePage() {
  const [id] = useParameter("id");
  return id ? <History key={id} id={id} /> : <Chooser />;
}
