import placesUrl from "outline:places";
import { useEffect, useMemo, useState } from "react";

import { useBounds, useMap } from "./context";
import { pointFeature } from "./geometry";
import { labelLayer, type Layer, Layers } from "./Layers";

/** Name, longitude and latitude. The file has the largest first. */
type Place = [string, number, number];

const MOST_IN_VIEW = 40;
let loading: Promise<Place[]> | undefined;

const LETTERING = { "text-transform": "uppercase", "text-letter-spacing": 0.12 } as const;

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
  // The largest is where the vehicles are, so it lies under them and does not give way.
  {
    ...labelLayer("map-place", {
      ...LETTERING,
      "text-size": 16,
      "text-letter-spacing": 0.3,
      "text-allow-overlap": true,
    }),
    filter: ["==", ["get", "rank"], 0],
  },
];

/** Names the largest towns in view. */
export function Places() {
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
      x > 90 && x < clientWidth - 90 && y > 30 && y < clientHeight - 30;
    return places
      .filter(([, x, y]) => bounds.contains([x, y]))
      .slice(0, MOST_IN_VIEW)
      .filter(([, x, y]) => clearOfEdges(map.project([x, y])))
      .map(([label, x, y], rank) => pointFeature([x, y], { label, rank }));
  }, [map, places, bounds]);
  return <Layers id="places" features={features} layers={layers} />;
}
