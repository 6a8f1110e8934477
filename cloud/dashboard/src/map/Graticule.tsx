import type { LngLatBounds, Map } from "maplibre-gl";
import { useMemo } from "react";

import { colour } from "../theme";
import { useBounds, useMap } from "./context";
import { lineFeature } from "./geometry";
import { type Layer, Layers } from "./Layers";

const STEPS = [1e-4, 1e-3, 0.01, 0.1, 1]
  .flatMap((power) => [power, 2 * power, 5 * power])
  .concat(10, 30);
const LEAST_CELL_PX = 110;
const FINE_LINES = 5;

/** Degrees between the labelled meridians, and between the labelled parallels. */
function steps(map: Map, bounds: LngLatBounds): [number, number] {
  const across = (LEAST_CELL_PX * 360) / 512 / 2 ** map.getZoom();
  const up = across * Math.cos((bounds.getCenter().lat * Math.PI) / 180);
  const atLeast = (degrees: number) => STEPS.find((step) => step >= degrees) ?? 60;
  return [atLeast(across), atLeast(up)];
}

/** The whole numbers that put a multiple of `step` between two values. */
function multiples(step: number, from: number, to: number): number[] {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => first + index);
}

const layers = (): Layer[] => [
  {
    type: "line",
    paint: { "line-color": colour("map-grid"), "line-opacity": ["case", ["get", "fine"], 0.35, 1] },
  },
];

function Lines() {
  const map = useMap();
  const bounds = useBounds();
  const features = useMemo(() => {
    // A view's width to spare on each side, for the next drag.
    const wide = bounds.getEast() - bounds.getWest();
    const tall = bounds.getNorth() - bounds.getSouth();
    const [west, east] = [
      Math.max(bounds.getWest() - wide, -180),
      Math.min(bounds.getEast() + wide, 180),
    ];
    const [south, north] = [
      Math.max(bounds.getSouth() - tall, -85),
      Math.min(bounds.getNorth() + tall, 85),
    ];
    const parts = map.getZoom() >= 9 ? FINE_LINES : 1;
    const [across = 1, up = 1] = steps(map, bounds).map((step) => step / parts);
    return [
      ...multiples(across, west, east).map((n) =>
        lineFeature(
          [
            [n * across, south],
            [n * across, north],
          ],
          { fine: parts === 1 || n % parts !== 0 },
        ),
      ),
      ...multiples(up, south, north).map((n) =>
        lineFeature(
          [
            [west, n * up],
            [east, n * up],
          ],
          { fine: parts === 1 || n % parts !== 0 },
        ),
      ),
    ];
  }, [map, bounds]);
  return <Layers id="graticule" features={features} layers={layers} />;
}

function Margins() {
  const map = useMap();
  const bounds = useBounds("move");
  const [across, up] = steps(map, bounds);
  const { clientWidth, clientHeight } = map.getContainer();
  const text = (degrees: number, step: number, sides: string) =>
    `${Math.abs(degrees).toFixed(Math.max(0, -Math.floor(Math.log10(step))))}°${sides[degrees < 0 ? 1 : 0]}`;
  return (
    <div className="margins" aria-hidden="true">
      {multiples(across, Math.max(bounds.getWest(), -180), Math.min(bounds.getEast(), 180)).map(
        (n) => {
          const left = map.project([n * across, 0]).x;
          return (
            left > 56 &&
            left < clientWidth - 96 && (
              <span key={`x${n}`} style={{ left, top: 0 }}>
                {text(n * across, across, "EW")}
              </span>
            )
          );
        },
      )}
      {multiples(up, bounds.getSouth(), bounds.getNorth()).map((n) => {
        const top = map.project([0, n * up]).y;
        return (
          top > 20 &&
          top < clientHeight - 56 && (
            <span key={`y${n}`} style={{ left: 0, top }}>
              {text(n * up, up, "NS")}
            </span>
          )
        );
      })}
    </div>
  );
}

/** Meridians and parallels with their degrees in the margin, as on a sea chart. */
export const Graticule = () => (
  <>
    <Lines />
    <Margins />
  </>
);
