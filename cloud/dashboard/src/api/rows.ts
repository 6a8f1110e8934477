// The columns of the API's views that the pages use. Times are RFC 3339.
import type { MultiPolygon, Point, Polygon } from "geojson";

interface Placed {
  latitude?: number | null;
  longitude?: number | null;
}

export interface Signals extends Placed {
  speed_kph?: number | null;
  heading_deg?: number | null;
  altitude_m?: number | null;
  fuel_pct?: number | null;
  battery_pct?: number | null;
  odometer_km?: number | null;
  engine_rpm?: number | null;
  coolant_c?: number | null;
  outside_c?: number | null;
  ignition?: boolean | null;
}

export type Freshness = "live" | "delayed" | "stale";

export interface Vehicle extends Signals {
  vehicle_id: string;
  source: string;
  measured_at: string;
  received_at: string;
  freshness: Freshness;
}

export interface Series {
  from: string;
  to: string;
  step_s: number;
  sampled: boolean;
  data: (Signals & { measured_at: string })[];
}

export interface VehicleEvent extends Placed {
  id: string;
  vehicle_id: string;
  source: string;
  type: string;
  subject: string | null;
  started_at: string;
  ended_at: string | null;
  details: Partial<
    Record<"from_kph" | "to_kph" | "level_pct" | "top_speed_kph" | "limit_kph", number>
  > & {
    uncertain?: boolean;
  };
}

export interface Trip {
  id: string;
  started_at: string;
  ended_at: string | null;
  duration_s: number;
  distance_km: number;
  top_speed_kph: number | null;
  idle_s: number | null;
}

export interface Geofence {
  name: string;
  geometry: Point | Polygon | MultiPolygon;
  radius_m: number | null;
  speed_limit_kph: number | null;
  vehicles: string;
}

export interface Feed {
  source: string;
  measured_at: string;
  freshness: "live" | "stale";
}

export interface DelayWindow extends Placed {
  window_start: string;
  source: string;
  dimension_id: string;
  name: string | null;
  measure: "delay" | "wait";
  count: number;
  mean_s: number | null;
  p90_s: number | null;
  max_s: number | null;
  cancelled_count: number;
}

export interface TransitVehicle extends Placed {
  vehicle_id: string;
  freshness: Freshness;
  heading_deg: number | null;
  line_id: string | null;
  line_name: string | null;
  delay_s: number | null;
}

export interface LineStatus {
  source: string;
  line_id: string;
  line_name: string | null;
  severity: number;
  description: string | null;
  reason: string | null;
  accepted_at: string;
}

export interface Tally {
  accepted: number;
  delivered: number;
  buffered: number;
  evicted: number;
  unaccounted: number;
}

export interface Gateway extends Tally {
  gateway_id: string;
  revoked_at: string | null;
  last_contact_at: string | null;
  backlog_bytes: number | null;
  bytes_received: number;
  notice: string | null;
}

export interface LedgerRun extends Tally {
  gateway_id: string;
  run: string;
  source: string;
  closed: boolean;
  first_seen_at: string | null;
  unknown_after: string | null;
}

export interface StageSample {
  sampled_at: string;
  stage: string;
  topic: string;
  partition: number;
  lag: number;
  read_per_s: number | null;
}

export interface DeadLetter {
  id: number;
  gateway_id: string | null;
  source: string | null;
  reason: string;
  received_at: string;
  replayed_at: string | null;
}

export interface WholeDeadLetter extends DeadLetter {
  vehicle_id: string | null;
  place: string | null;
  /** In base64. */
  payload: string;
}
