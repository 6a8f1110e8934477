import type { Feature } from "geojson";
import type {
  ExpressionSpecification,
  GeoJSONSource,
  LayerSpecification,
  MapMouseEvent,
} from "maplibre-gl";
import { useEffect, useEffectEvent } from "react";

import { colour } from "../theme";
import { useMap } from "./context";

type Unplaced<Layer> = Layer extends { source: string } ? Omit<Layer, "id" | "source"> : never;
export type Layer = Unplaced<LayerSpecification>;

interface Props {
  id: string;
  features: Feature[];
  /** Bottom first. Called once for each map, when the theme's colours are known. */
  layers: () => Layer[];
  /** A click on a feature of the first layer, given as its `id` property. */
  onPick?: (id: string) => void;
}

/** Draws features above those of its elder siblings. It must last as long as its map. */
export function Layers({ id, features, layers, onPick }: Props) {
  const map = useMap();
  const pick = useEffectEvent((picked: string) => onPick?.(picked));
  const pickable = Boolean(onPick);

  useEffect(() => {
    if (map.getSource(id)) return;
    const data = { type: "FeatureCollection" as const, features: [] };
    map.addSource(id, { type: "geojson", data, lineMetrics: true });
    layers().forEach((layer, index) =>
      map.addLayer({ ...layer, id: `${id}-${index}`, source: id }),
    );
  }, [map, id, layers]);

  useEffect(() => {
    // New features wait until the last have been drawn. Were each to overtake the one before, a slow
    // machine would never draw any.
    const handOver = () => {
      if (!map.getSource(id) || !map.isSourceLoaded(id)) return;
      map.off("render", handOver);
      map.getSource<GeoJSONSource>(id)?.setData({ type: "FeatureCollection", features });
    };
    map.on("render", handOver);
    handOver();
    return () => void map.off("render", handOver);
  }, [map, id, features]);

  useEffect(() => {
    if (!pickable) return;
    const layer = `${id}-0`;
    const point = (cursor: string) => () => (map.getCanvas().style.cursor = cursor);
    const click = ({ point: at }: MapMouseEvent) => {
      const reach = 8; // Pixels, for fingers.
      const [found] = map.queryRenderedFeatures(
        [
          [at.x - reach, at.y - reach],
          [at.x + reach, at.y + reach],
        ],
        { layers: [layer] },
      );
      if (found?.properties.id != null) pick(String(found.properties.id));
    };
    const subscriptions = [
      map.on("click", click),
      map.on("mouseenter", layer, point("pointer")),
      map.on("mouseleave", layer, point("")),
    ];
    return () => subscriptions.forEach((subscription) => subscription.unsubscribe());
  }, [map, id, pickable]);

  return null;
}

/** The theme's colour that a feature's `tone` property names. */
export const toneColour = (): ExpressionSpecification => [
  "match",
  ["get", "tone"],
  "good",
  colour("good"),
  "warn",
  colour("warn"),
  "bad",
  colour("bad"),
  "info",
  colour("info"),
  colour("idle"),
];

/** Writes each feature's `label` property, in the page's own font. */
export function labelLayer(
  ink: string,
  layout: Extract<Layer, { type: "symbol" }>["layout"] = {},
): Layer {
  return {
    type: "symbol",
    filter: ["has", "label"],
    layout: {
      "text-field": ["get", "label"],
      "text-font": ["Medium", "Inter Variable"],
      "text-size": 11,
      "text-max-width": 14,
      ...layout,
    },
    paint: {
      "text-color": colour(ink),
      "text-halo-color": colour("map-land"),
      "text-halo-width": 1.5,
    },
  };
}

/** A ring around each feature whose `selected` property is true. */
export const selectionLayer = (): Layer => ({
  type: "circle",
  filter: ["==", ["get", "selected"], true],
  paint: {
    "circle-radius": 15,
    "circle-color": `${colour("info")}22`,
    "circle-stroke-color": colour("info"),
    "circle-stroke-width": 1.5,
  },
});
