import placesUrl from "outline:places";
import { type ReactNode, useEffect, useMemo, useState } from "react";

import { useBounds, useMap } from "./context";
import { pointFeature } from "./geometry";
import { labelLayer, type Layer, Layers } from "./Layers";

/** Name, longitude and latitude. The file has the largest first. */
type Place = [string, number, number];

const MOST_IN_VIEW = 40;
let loading: Promise<Place[]> | undefined;

const LETTERING = { "text-transform": "uppercase", "text-letter-spacing": 0.12 } as const;

// The largest is where the vehicles are, so it lies under them and does not give way.
const largestLayer = (): Layer => ({
  ...labelLayer("map-place", {
    ...LETTERING,
    "text-size": 15,
    "text-letter-spacing": 0.3,
    "text-allow-overlap": true,
  }),
  filter: ["==", ["get", "rank"], 0],
});

// Labels take their room from the top down, so an unseen copy on top keeps the others off it.
const keepClearLayers = () => [{ ...largestLayer(), paint: { "text-opacity": 0 } } as Layer];

const layers = (): Layer[] => [
  {
    ...labelLayer("map-place", {
      ...LETTERING,
      "text-size": 10.5,
      "text-padding": 10,
      "symbol-sort-key": ["get", "rank"],
    }),
    filter: [">", ["get", "rank"], 0],
  },
  largestLayer(),
];

/** Names the largest towns in view, under what its children draw. */
export function Places({ children }: { children: ReactNode }) {
  const map = useMap();
  const bounds = useBounds();
  const [places, setPlaces] = useState<Place[]>([]);
  useEffect(() => {
    loading ??= fetch(placesUrl).then((response) => response.json() as Promise<Place[]>);
    loading.then(setPlaces, () => (loading = undefined));
  }, []);
  const features = useMemo(() => {
    const { clientWidth, clientHeight } = map.getContainer();
    const clearOfEdges = ({ x, y }: { x: number; y: number }) =>
      x > 90 && x < clientWidth - 90 && y > 30 && y < clientHeight - 60;
    return places
      .filter(([, x, y]) => bounds.contains([x, y]))
      .slice(0, MOST_IN_VIEW)
      .filter(([, x, y]) => clearOfEdges(map.project([x, y])))
      .map(([label, x, y], rank) => pointFeature([x, y], { label, rank }));
  }, [map, places, bounds]);
  return (
    <>
      <Layers id="places" features={features} layers={layers} />
      {children}
      <Layers id="places-clear" features={features} layers={keepClearLayers} />
    </>
  );
}
