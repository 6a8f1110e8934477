import { memo, type ReactNode } from "react";

import type { VehicleEvent } from "../api/rows";
import { duration, moment, number, secondsBetween } from "../format";
import { Link } from "../route";
import type { Tone } from "./controls";
import { Icon, type IconName } from "./Icon";
import { vehiclePage } from "./vehicle";

interface EventKind {
  name: string;
  icon: IconName;
  tone: Tone;
  detail: (event: VehicleEvent) => string;
}

const fence = ({ subject, details }: VehicleEvent) =>
  `${subject}${details.uncertain ? ", time uncertain" : ""}`;
const level = ({ details }: VehicleEvent) => `${number(details.level_pct, "%")} left`;

export const EVENT_KINDS: Record<string, EventKind> = {
  hard_brake: {
    name: "Hard brake",
    icon: "brake",
    tone: "bad",
    detail: ({ details }) => `${number(details.from_kph)} to ${number(details.to_kph, "km/h")}`,
  },
  speeding: {
    name: "Speeding",
    icon: "speed",
    tone: "bad",
    detail: ({ details }) =>
      `${number(details.top_speed_kph, "km/h")}, limit ${number(details.limit_kph)}`,
  },
  idling: {
    name: "Idling",
    icon: "idle",
    tone: "warn",
    detail: ({ started_at, ended_at }) =>
      ended_at ? `for ${duration(secondsBetween(started_at, ended_at))}` : "ongoing",
  },
  low_fuel: { name: "Low fuel", icon: "fuel", tone: "warn", detail: level },
  low_battery: { name: "Low battery", icon: "battery", tone: "warn", detail: level },
  geofence_exit: { name: "Left a geofence", icon: "leave", tone: "info", detail: fence },
  geofence_enter: { name: "Entered a geofence", icon: "enter", tone: "info", detail: fence },
};

export const kindOf = ({ type }: VehicleEvent): EventKind =>
  EVENT_KINDS[type] ?? { name: type, icon: "operations", tone: "idle", detail: () => "" };

const CONTEXT_MS = 120_000;

const Entry = memo(function Entry({ event, named }: { event: VehicleEvent; named: boolean }) {
  const { name, icon, tone, detail } = kindOf(event);
  const span = {
    from: new Date(Date.parse(event.started_at) - CONTEXT_MS).toISOString(),
    to: new Date(Date.parse(event.ended_at ?? event.started_at) + CONTEXT_MS).toISOString(),
  };
  return (
    <li>
      <Link className={`entry ${tone}`} to={vehiclePage(event.vehicle_id, span)}>
        <span className="emblem">
          <Icon name={icon} />
        </span>
        <strong>{name}</strong>
        <time className="note" dateTime={event.started_at}>
          {moment(event.started_at)}
        </time>
        <span className="detail note">
          {named && `${event.vehicle_id} · `}
          {detail(event)}
        </span>
      </Link>
    </li>
  );
});

/** Each event leads to its vehicle's minutes around it. */
export function EventList(props: { events: VehicleEvent[]; named?: boolean; empty: ReactNode }) {
  if (!props.events.length) return props.empty;
  return (
    <ol className="list">
      {props.events.map((event) => (
        <Entry key={event.id} event={event} named={props.named ?? false} />
      ))}
    </ol>
  );
}
