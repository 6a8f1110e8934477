import type { ExpressionSpecification } from "maplibre-gl";
import { useMemo } from "react";

import type { Tone } from "../components/controls";
import { colour } from "../theme";
import { useBounds, useMap } from "./context";
import { type Point, pointFeature } from "./geometry";
import { labelLayer, type Layer, Layers, selectionLayer, toneColour } from "./Layers";

/** With more in view, markers are plain dots. */
const MOST_DETAILED = 250;
const CELL_PX = 3;

export interface Marker {
  id: string;
  point: Point;
  tone: Tone;
  label?: string;
  heading?: number | null;
}

const radius = (detailed: number): ExpressionSpecification => [
  "case",
  ["has", "detailed"],
  detailed,
  2.5,
];

const layers = (): Layer[] => [
  {
    type: "circle",
    // Trouble lies on top.
    layout: { "circle-sort-key": ["match", ["get", "tone"], "bad", 3, "warn", 2, "idle", 0, 1] },
    paint: {
      "circle-radius": ["interpolate", ["linear"], ["zoom"], 9, radius(5), 11, radius(8)],
      "circle-color": toneColour(),
      "circle-stroke-color": colour("map-land"),
      "circle-stroke-width": ["case", ["has", "detailed"], 1.5, 0.5],
    },
  },
  selectionLayer(),
  labelLayer("ink", {
    "text-variable-anchor": ["left", "right", "top", "bottom"],
    "text-radial-offset": 1.15,
  }),
  {
    type: "symbol",
    paint: { "icon-opacity": ["step", ["zoom"], 0, 9.5, 1] },
    filter: ["has", "detailed"],
    layout: {
      "icon-image": ["case", ["has", "heading"], "moving", "standing"],
      "icon-rotate": ["coalesce", ["get", "heading"], 0],
      "icon-size": ["interpolate", ["linear"], ["zoom"], 9, 0.6, 11, 1],
      "icon-allow-overlap": true,
    },
  },
];

const GLYPHS = { moving: "M16 6 23 24l-7-4-7 4z", standing: "M12 12h8v8h-8z" };

function drawGlyph(outline: string): ImageData | undefined {
  const canvas = new OffscreenCanvas(32, 32).getContext("2d");
  if (!canvas) return;
  canvas.fillStyle = colour("map-land");
  canvas.fill(new Path2D(outline));
  return canvas.getImageData(0, 0, 32, 32);
}

/** Leaves out each dot that would lie almost wholly under another of its colour. */
function thinned(markers: Marker[], [across, up]: Point, selected?: string): Marker[] {
  const taken = new Set<string>();
  return markers.filter(({ id, tone, point: [x, y] }) => {
    const cell = `${tone} ${Math.round(x / across)} ${Math.round(y / up)}`;
    return id === selected || (!taken.has(cell) && taken.add(cell));
  });
}

interface Props {
  markers: Marker[];
  selected?: string;
  onPick?: (id: string) => void;
}

/** Vehicles. Only those near the view are handed to the map, however many there are. */
export function Markers({ markers, selected, onPick }: Props) {
  const map = useMap();
  const bounds = useBounds();
  const layersWithGlyphs = useMemo(
    () => () => {
      for (const [name, outline] of Object.entries(GLYPHS)) {
        const image = drawGlyph(outline);
        if (image) map.addImage(name, image, { pixelRatio: 2 });
      }
      return layers();
    },
    [map],
  );
  const features = useMemo(() => {
    const { lng, lat } = bounds.getCenter();
    const across = bounds.getEast() - bounds.getWest();
    const up = bounds.getNorth() - bounds.getSouth();
    const near = markers.filter(
      ({ point: [x, y] }) => Math.abs(x - lng) < across && Math.abs(y - lat) < up,
    );
    const roomy = near.length <= MOST_DETAILED;
    const cell: Point = [
      (CELL_PX * across) / map.getContainer().clientWidth,
      (CELL_PX * up) / map.getContainer().clientHeight,
    ];
    return (roomy ? near : thinned(near, cell, selected)).map(
      ({ id, point, tone, label, heading }) =>
        pointFeature(
          point,
          roomy || id === selected
            ? {
                id,
                tone,
                detailed: true,
                selected: id === selected,
                ...(label && { label }),
                ...(heading != null && { heading }),
              }
            : { id, tone },
        ),
    );
  }, [map, markers, selected, bounds]);
  return <Layers id="markers" features={features} layers={layersWithGlyphs} onPick={onPick} />;
}
