import { useMemo } from "react";

import type { Signals, VehicleEvent } from "../../api/rows";
import { kindOf } from "../../components/EventList";
import { lineFeature, type Point, pointFeature, pointOf } from "../../map/geometry";
import { labelLayer, type Layer, Layers, toneColour } from "../../map/Layers";
import { colour } from "../../theme";

const lineLayers = (): Layer[] =>
  [["map-land", 6] as const, ["info", 3] as const].map(([ink, width]) => ({
    type: "line",
    layout: { "line-cap": "round", "line-join": "round" },
    paint: { "line-color": colour(ink), "line-width": width },
  }));

const dotLayers = (): Layer[] => [
  {
    type: "circle",
    paint: {
      "circle-radius": 4,
      "circle-color": colour("map-land"),
      "circle-stroke-color": toneColour(),
      "circle-stroke-width": 2.5,
    },
  },
  labelLayer("ink", {
    "text-variable-anchor": ["top", "bottom", "left", "right"],
    "text-radial-offset": 1,
  }),
];

interface Props {
  /** A null is a gap in the data. */
  slots: (Signals | null)[];
  events: VehicleEvent[];
  /** The slot under the pointer in a chart. */
  hovered: number | null;
}

export function Track({ slots, events, hovered }: Props) {
  const lines = useMemo(() => {
    const stretches: Point[][] = [[]];
    for (const slot of slots) {
      const point = slot && pointOf(slot);
      if (!slot) stretches.push([]);
      if (point) stretches.at(-1)?.push(point);
    }
    return stretches.filter(({ length }) => length > 1).map((points) => lineFeature(points));
  }, [slots]);
  const eventDots = useMemo(
    () =>
      events.flatMap((event) => {
        const point = pointOf(event);
        const { name, tone } = kindOf(event);
        return point ? pointFeature(point, { tone, label: name }) : [];
      }),
    [events],
  );
  const hoverDot = useMemo(() => {
    const point = pointOf(slots[hovered ?? -1] ?? {});
    return point ? [pointFeature(point, { tone: "info" })] : [];
  }, [slots, hovered]);
  return (
    <>
      <Layers id="track" features={lines} layers={lineLayers} />
      <Layers id="events" features={eventDots} layers={dotLayers} />
      <Layers id="hover" features={hoverDot} layers={dotLayers} />
    </>
  );
}
