import { useEffect, useMemo } from "react";

import type { Vehicle } from "../api/rows";
import { seedTrails, trailOf } from "../api/trails";
import { FRESHNESS_TONES, isMoving } from "../components/vehicle";
import { colour } from "../theme";
import { useBounds } from "./context";
import { bearing, lineFeature, pointOf } from "./geometry";
import { type Layer, Layers } from "./Layers";
import { type Marker, Markers } from "./Markers";

const MOST_TRAILS = 250;

const trailLayers = (): Layer[] => {
  const ink = (opacity: string) => colour("info") + opacity;
  return [
    {
      type: "line",
      layout: { "line-cap": "round", "line-join": "round" },
      paint: {
        "line-width": ["case", ["get", "selected"], 4.5, 2.5],
        "line-gradient": [
          "interpolate",
          ["linear"],
          ["line-progress"],
          0,
          ink("08"),
          0.15,
          ink("26"),
          0.8,
          ink("38"),
          1,
          ink("bb"),
        ],
      },
    },
  ];
};

/** Where it is pointing, if it moves. A vehicle that does not say is taken to follow its trail. */
function headingOf(vehicle: Vehicle) {
  if (!isMoving(vehicle)) return undefined;
  const [before, last] = trailOf(vehicle.vehicle_id).slice(-2);
  return vehicle.heading_deg ?? (before && last && bearing(before, last));
}

export function markersOf(vehicles: Vehicle[]): Marker[] {
  return vehicles.flatMap((vehicle) => {
    const point = pointOf(vehicle);
    const { vehicle_id: id, freshness } = vehicle;
    return point
      ? { id, point, label: id, tone: FRESHNESS_TONES[freshness], heading: headingOf(vehicle) }
      : [];
  });
}

interface Props {
  vehicles: Vehicle[];
  selected?: string;
  onPick?: (id: string) => void;
}

/** The fleet, coloured by freshness, with trails. */
export function Vehicles({ vehicles, selected, onPick }: Props) {
  const bounds = useBounds();
  const markers = useMemo(() => markersOf(vehicles), [vehicles]);
  const trails = useMemo(() => {
    const trailed =
      markers.length > MOST_TRAILS
        ? markers.filter(({ point }) => bounds.contains(point))
        : markers;
    return trailed
      .filter(
        ({ id }) => (trailed.length <= MOST_TRAILS || id === selected) && trailOf(id).length > 1,
      )
      .map(({ id }) => lineFeature([...trailOf(id)], { selected: id === selected }));
  }, [markers, selected, bounds]);
  useEffect(() => seedTrails(vehicles), [vehicles]);
  return (
    <>
      <Layers id="trails" features={trails} layers={trailLayers} />
      <Markers markers={markers} selected={selected} onPick={onPick} />
    </>
  );
}
