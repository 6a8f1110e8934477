import type { Feature, GeoJsonProperties, Geometry } from "geojson";

/** Longitude and latitude. */
export type Point = [number, number];

const EARTH_RADIUS_M = 6_371_008.8;
const RADIANS = Math.PI / 180;

export function pointOf(row: {
  longitude?: number | null;
  latitude?: number | null;
}): Point | undefined {
  return row.longitude != null && row.latitude != null ? [row.longitude, row.latitude] : undefined;
}

export const pointsOf = (rows: Parameters<typeof pointOf>[0][]) =>
  rows.map(pointOf).filter((point) => point !== undefined);

/** Metres east and north. The earth is taken as flat, which holds over the size of a city. */
function offset([x1, y1]: Point, [x2, y2]: Point): Point {
  const metres = EARTH_RADIUS_M * RADIANS;
  return [(x2 - x1) * metres * Math.cos(((y1 + y2) / 2) * RADIANS), (y2 - y1) * metres];
}

export const metresBetween = (a: Point, b: Point) => Math.hypot(...offset(a, b));

export const bearing = (from: Point, to: Point) => Math.atan2(...offset(from, to)) / RADIANS;

/** The point at a distance and a bearing from another. */
export function pointFrom([x, y]: Point, metres: number, degrees: number): Point {
  const reach = metres / EARTH_RADIUS_M / RADIANS;
  const north = reach * Math.cos(degrees * RADIANS);
  const east = reach * Math.sin(degrees * RADIANS);
  return [x + east / Math.cos((y + north / 2) * RADIANS), y + north];
}

export const circleRing = (centre: Point, radius: number) =>
  Array.from({ length: 65 }, (_, step) => pointFrom(centre, radius, ((step % 64) * 360) / 64));

export const feature = (geometry: Geometry, properties: GeoJsonProperties = {}): Feature => ({
  type: "Feature",
  geometry,
  properties,
});

export const pointFeature = (coordinates: Point, properties?: GeoJsonProperties) =>
  feature({ type: "Point", coordinates }, properties);

export const lineFeature = (coordinates: Point[], properties?: GeoJsonProperties) =>
  feature({ type: "LineString", coordinates }, properties);
