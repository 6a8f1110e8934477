import { useMemo } from "react";

import type { DelayWindow, TransitVehicle } from "../../api/rows";
import { Facts } from "../../components/controls";
import { number } from "../../format";
import { pointFeature, pointOf, pointsOf } from "../../map/geometry";
import { labelLayer, type Layer, Layers, selectionLayer, toneColour } from "../../map/Layers";
import { MapView } from "../../map/MapView";
import { Markers } from "../../map/Markers";
import { Card, Legend } from "../../map/overlays";
import { useParameter } from "../../route";
import { colour } from "../../theme";
import { type Measure, nameOf, toneOf } from "./measures";

const stationLayers = (): Layer[] => [
  {
    type: "circle",
    paint: {
      "circle-radius": ["interpolate", ["linear"], ["zoom"], 7, 0.5, 12, 3, 15, 5],
      "circle-color": colour("map-land"),
      "circle-stroke-color": toneColour(),
      "circle-stroke-width": ["interpolate", ["linear"], ["zoom"], 7, 1.5, 12, 2.25],
    },
  },
  selectionLayer(),
  {
    ...labelLayer("muted", {
      "text-anchor": "top",
      "text-offset": [0, 0.8],
      "text-size": 10,
      "text-padding": 6,
    }),
    minzoom: 12,
  },
];

interface Props {
  source: string;
  measure: Measure;
  stations: DelayWindow[];
  vehicles: TransitVehicle[];
  /** The feed has stopped, so nothing is coloured as if it were so now. */
  old: boolean;
  line: string;
  onLine: (line: string) => void;
}

export function TransitMap({ source, measure, stations, vehicles, old, line, onLine }: Props) {
  const [selected, select] = useParameter("station");
  const station = stations.find(({ dimension_id }) => dimension_id === selected);
  const dots = useMemo(
    () =>
      stations.flatMap((row) => {
        const [point, id] = [pointOf(row), row.dimension_id];
        const tone = toneOf(measure, old ? null : row.mean_s);
        return point
          ? pointFeature(point, { id, tone, label: nameOf(row), selected: id === selected })
          : [];
      }),
    [stations, measure, old, selected],
  );
  const markers = useMemo(
    () =>
      vehicles.flatMap((vehicle) => {
        const point = pointOf(vehicle);
        if (!point || (line && vehicle.line_id !== line)) return [];
        const { vehicle_id: id, heading_deg: heading, line_name, line_id, delay_s } = vehicle;
        const name = line_name ?? line_id ?? "";
        const label = delay_s === null ? name : `${name} · ${measure.format(delay_s)}`;
        const tone = toneOf(measure, old ? null : delay_s);
        return {
          id,
          point,
          heading,
          tone,
          label: line || tone === "warn" || tone === "bad" ? label : undefined,
        };
      }),
    [vehicles, measure, old, line],
  );
  const placed = dots.length + markers.length;
  return (
    <MapView
      label="Map of stations and vehicles"
      subject={placed ? `${source} ${dots.length > 0}` : undefined}
      frame={() => pointsOf([...stations, ...vehicles])}
    >
      <Layers id="stations" features={dots} layers={stationLayers} onPick={select} />
      <Markers
        markers={markers}
        onPick={(id) => onLine(vehicles.find((v) => v.vehicle_id === id)?.line_id ?? "")}
      />
      <Legend
        entries={
          old
            ? [["Old data", "idle"]]
            : [...measure.bands.map(([name, tone]) => [name, tone] as const), ["Unknown", "idle"]]
        }
      />
      {station && (
        <Card title={nameOf(station)} onClose={() => select("")}>
          <Facts
            facts={{
              [`Mean ${measure.noun}`]: measure.format(station.mean_s),
              P90: measure.format(station.p90_s),
              Worst: measure.format(station.max_s),
              Measurements: number(station.count),
            }}
          />
        </Card>
      )}
    </MapView>
  );
}
