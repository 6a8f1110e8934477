// How a vehicle is put into words, wherever it appears.
import type { Freshness, Vehicle } from "../api/rows";
import { href } from "../route";
import { Badge, type Tone } from "./controls";

export const FRESHNESS_TONES: Record<Freshness, Tone> = {
  live: "good",
  delayed: "warn",
  stale: "idle",
};

export const FreshnessBadge = ({ of }: { of: Freshness }) => (
  <Badge tone={FRESHNESS_TONES[of]}>{of}</Badge>
);

export const isMoving = ({ freshness, speed_kph }: Vehicle) =>
  freshness !== "stale" && (speed_kph ?? 0) >= 1;

/** The tank, or the battery of a vehicle that has no tank. */
export const energyOf = ({ fuel_pct, battery_pct }: Vehicle) => fuel_pct ?? battery_pct;

export const vehiclePage = (id: string, span: { from?: string; to?: string } = {}) =>
  href("/vehicle", { id, ...span });
