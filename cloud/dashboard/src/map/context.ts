import type { LngLatBounds, Map } from "maplibre-gl";
import { createContext, use, useEffect, useState } from "react";

export const MapContext = createContext<Map | null>(null);

/** The map of the enclosing MapView, whose style has loaded. */
export function useMap(): Map {
  const map = use(MapContext);
  if (!map) throw new Error("useMap is for the children of a MapView");
  return map;
}

/** What the map shows, renewed at each such event. */
export function useBounds(event: "move" | "moveend" = "moveend"): LngLatBounds {
  const map = useMap();
  const [bounds, setBounds] = useState(() => map.getBounds());
  useEffect(() => {
    const renew = () => setBounds(map.getBounds());
    renew();
    map.on(event, renew);
    return () => void map.off(event, renew);
  }, [map, event]);
  return bounds;
}
