import placesUrl from "outline:places";
import { useEffect, useMemo, useState } from "react";

import { useBounds } from "./context";
import { pointFeature } from "./geometry";
import { labelLayer, Layers } from "./Layers";

/** Name, longitude and latitude. The file has the largest first. */
type Place = [string, number, number];

const MOST_IN_VIEW = 40;
let loading: Promise<Place[]> | undefined;

const layers = () => [
  labelLayer("map-place", {
    "text-size": ["case", ["==", ["get", "rank"], 0], 14, 10.5],
    "text-transform": "uppercase",
    "text-letter-spacing": 0.12,
    "text-padding": 10,
    "symbol-sort-key": ["get", "rank"],
  }),
];

/** Names the largest towns in view. */
export function Places() {
  const bounds = useBounds();
  const [places, setPlaces] = useState<Place[]>([]);
  useEffect(() => {
    loading ??= fetch(placesUrl).then((response) => response.json() as Promise<Place[]>);
    loading.then(setPlaces, () => (loading = undefined));
  }, []);
  const features = useMemo(
    () =>
      places
        .filter(([, x, y]) => bounds.contains([x, y]))
        .slice(0, MOST_IN_VIEW)
        .map(([label, x, y], rank) => pointFeature([x, y], { label, rank })),
    [places, bounds],
  );
  return <Layers id="places" features={features} layers={layers} />;
}
