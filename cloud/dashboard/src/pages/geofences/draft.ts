// A geofence while it is being drawn or changed.
import type { Feature } from "geojson";

import type { Geofence } from "../../api/rows";
import { outlineOf } from "../../map/Fences";
import { circleRing, feature, type Point } from "../../map/geometry";

const MOST_HANDLES = 100;

export type Shape =
  | { kind: "polygon"; corners: Point[] }
  | { kind: "circle"; centre?: Point; radius: number }
  /** With holes, in several parts, or with too many corners to drag. It is kept as it is. */
  | { kind: "imported"; fence: Geofence };

export interface Draft {
  /** The name that it is stored under. Undefined for a new one. */
  stored?: string;
  name: string;
  speedLimit: string;
  vehicles: string;
  shape: Shape;
}

export const newDraft = (shape: Shape): Draft => ({
  name: "",
  speedLimit: "",
  vehicles: "*",
  shape,
});

function shapeOf(fence: Geofence): Shape {
  const { geometry, radius_m } = fence;
  if (geometry.type === "Point") {
    return { kind: "circle", centre: geometry.coordinates as Point, radius: radius_m ?? 0 };
  }
  const [ring, ...more] =
    geometry.type === "Polygon" ? geometry.coordinates : geometry.coordinates.flat();
  if (!ring || more.length || ring.length > MOST_HANDLES) return { kind: "imported", fence };
  return { kind: "polygon", corners: ring.slice(0, -1) as Point[] };
}

export const draftOf = (fence: Geofence): Draft => ({
  stored: fence.name,
  name: fence.name,
  speedLimit: String(fence.speed_limit_kph ?? ""),
  vehicles: fence.vehicles,
  shape: shapeOf(fence),
});

/** Closed, once it can be. */
export function ringOf(shape: Shape): Point[] {
  if (shape.kind === "imported") return outlineOf(shape.fence);
  if (shape.kind === "circle") return shape.centre ? circleRing(shape.centre, shape.radius) : [];
  return shape.corners.length > 2
    ? [...shape.corners, ...shape.corners.slice(0, 1)]
    : shape.corners;
}

export const isComplete = (shape: Shape) => ringOf(shape).length > 3;

/** What the API takes. Precondition: the shape is complete. */
export function featureOf({ name, speedLimit, vehicles, shape }: Draft): Feature {
  const properties = {
    name: name.trim(),
    vehicles: vehicles.trim() || "*",
    ...(speedLimit && { speed_limit_kph: Number(speedLimit) }),
  };
  if (shape.kind === "imported") return feature(shape.fence.geometry, properties);
  if (shape.kind === "polygon")
    return feature({ type: "Polygon", coordinates: [ringOf(shape)] }, properties);
  return feature(
    { type: "Point", coordinates: shape.centre ?? [] },
    { ...properties, radius_m: shape.radius },
  );
}
