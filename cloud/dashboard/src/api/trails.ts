// Where each vehicle has lately been. On the bundled map, trails are what show the roads.
import { metresBetween, type Point, pointOf, pointsOf } from "../map/geometry";
import { get, path } from "./client";
import type { Series, Vehicle } from "./rows";

const POINTS_IN_ALL = 40_000;
const LONGEST = 600;
const SEEDED_VEHICLES = 60;
/** A longer step is a gap in the data, and no road. */
const LONGEST_STEP_M = 2000;

const trails = new Map<string, Point[]>();
const seeded = new Set<string>();

export const trailOf = (vehicleId: string) => trails.get(vehicleId) ?? [];

export function forgetTrails() {
  trails.clear();
  seeded.clear();
}

function extend(trail: Point[], point: Point, length: number) {
  const last = trail.at(-1);
  const step = last ? metresBetween(last, point) : Infinity;
  if (step > LONGEST_STEP_M) trail.length = 0;
  if (step > 3) trail.push(point);
  trail.splice(0, trail.length - length);
}

export function extendTrails(vehicles: Vehicle[]) {
  const length = Math.max(2, Math.min(LONGEST, Math.floor(POINTS_IN_ALL / vehicles.length)));
  for (const vehicle of vehicles) {
    const point = pointOf(vehicle);
    if (!point) continue;
    const trail = trailOf(vehicle.vehicle_id);
    extend(trail, point, length);
    trails.set(vehicle.vehicle_id, trail);
  }
}

/** Starts the trails of a small fleet with its last ten minutes. They do without if that fails. */
export function seedTrails(vehicles: Vehicle[]) {
  if (vehicles.length > SEEDED_VEHICLES) return;
  for (const { vehicle_id, freshness } of vehicles) {
    if (freshness === "stale" || seeded.has(vehicle_id)) continue;
    seeded.add(vehicle_id);
    get<Series>(path("series", { vehicle_id, from: "-10m", points: 300 })).then(
      ({ data }) => {
        const trail: Point[] = [];
        for (const point of pointsOf(data)) extend(trail, point, LONGEST);
        trails.set(vehicle_id, trail);
      },
      () => undefined,
    );
  }
}
