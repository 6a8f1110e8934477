import type { MultiPolygon, Polygon } from "geojson";
import { useMemo } from "react";

import type { Geofence } from "../api/rows";
import { colour } from "../theme";
import { circleRing, feature, type Point, pointFeature } from "./geometry";
import { labelLayer, type Layer, Layers } from "./Layers";

function areaOf({ geometry, radius_m }: Geofence): Polygon | MultiPolygon {
  if (geometry.type !== "Point") return geometry;
  return {
    type: "Polygon",
    coordinates: [circleRing(geometry.coordinates as Point, radius_m ?? 0)],
  };
}

export function outlineOf(fence: Geofence): Point[] {
  const area = areaOf(fence);
  return (area.type === "Polygon" ? area.coordinates.flat() : area.coordinates.flat(2)) as Point[];
}

/** Above its middle, clear of what is parked in it. */
function labelPoint(fence: Geofence): Point {
  const outline = outlineOf(fence);
  const top = outline.reduce((best, point) => (point[1] > best[1] ? point : best));
  const level = outline.filter(([, y]) => y === top[1]).map(([x]) => x);
  return [(Math.min(...level) + Math.max(...level)) / 2, top[1]];
}

const layers = (): Layer[] => [
  { type: "fill", paint: { "fill-color": colour("series-3"), "fill-opacity": 0.035 } },
  {
    type: "line",
    paint: { "line-color": colour("series-3"), "line-width": 1.25, "line-dasharray": [4, 2] },
  },
  labelLayer("series-3", { "text-anchor": "bottom", "text-offset": [0, -0.3] }),
];

export function Fences({
  fences,
  onPick,
}: {
  fences: Geofence[];
  onPick?: (name: string) => void;
}) {
  const features = useMemo(
    () =>
      fences.flatMap((fence) => [
        feature(areaOf(fence), { id: fence.name }),
        pointFeature(labelPoint(fence), { label: fence.name }),
      ]),
    [fences],
  );
  return <Layers id="fences" features={features} layers={layers} onPick={onPick} />;
}
