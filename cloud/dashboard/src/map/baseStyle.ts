import type { StyleSpecification } from "maplibre-gl";
import landUrl from "outline:land";

import { colour } from "../theme";

const CREDIT = '<a href="/licences.txt" target="_blank">Natural Earth · GeoNames (CC BY)</a>';

/**
 * The bundled map. Its coasts are true to a few kilometres, so they fade before a vehicle on a
 * quay could seem to be at sea, and leave a plain chart.
 */
export function outlineStyle(): StyleSpecification {
  const [water, land] = [colour("map-water"), colour("map-land")];
  const data = new URL(landUrl, location.href).href;
  return {
    version: 8,
    sources: { land: { type: "geojson", data, maxzoom: 7, attribution: CREDIT } },
    layers: [
      {
        id: "water",
        type: "background",
        paint: {
          "background-color": ["interpolate", ["linear"], ["zoom"], 8.5, water, 10.5, land],
        },
      },
      { id: "land", type: "fill", source: "land", maxzoom: 10.5, paint: { "fill-color": land } },
      {
        id: "borders",
        type: "line",
        source: "land",
        paint: {
          "line-color": colour("map-border"),
          "line-opacity": ["interpolate", ["linear"], ["zoom"], 8.5, 1, 10.5, 0],
        },
      },
    ],
  };
}

const fetched = new Map<string, Promise<StyleSpecification | undefined>>();

/** The style at `url`, or nothing if it cannot be had soon. It is asked for once. */
export function remoteStyle(url: string) {
  const style =
    fetched.get(url) ??
    fetch(url, { signal: AbortSignal.timeout(8000) })
      .then((response) => response.json() as Promise<StyleSpecification>)
      .then((json) => (Array.isArray(json.layers) ? json : undefined))
      .catch(() => undefined);
  fetched.set(url, style);
  return style;
}
