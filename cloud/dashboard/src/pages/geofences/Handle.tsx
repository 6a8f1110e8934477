import { Marker } from "maplibre-gl";
import { useEffect, useEffectEvent, useMemo } from "react";

import { useMap } from "../../map/context";
import type { Point } from "../../map/geometry";

const NUDGES: Record<string, Point> = {
  ArrowLeft: [-6, 0],
  ArrowRight: [6, 0],
  ArrowUp: [0, -6],
  ArrowDown: [0, 6],
};

interface Props {
  label: string;
  point: Point;
  /** By a drag, or the arrow keys. A handle without it is a small one, to be clicked. */
  onMove?: (point: Point) => void;
  onClick?: () => void;
  /** By a double click, or Delete. */
  onRemove?: () => void;
}

/** A button on the map. */
export function Handle({ label, point: [x, y], onMove, onClick, onRemove }: Props) {
  const map = useMap();
  const draggable = Boolean(onMove);
  const marker = useMemo(() => {
    const element = document.createElement("button");
    element.className = draggable ? "handle" : "handle between";
    element.ariaLabel = element.title = label;
    return new Marker({ element, draggable }).setLngLat([0, 0]);
  }, [label, draggable]);

  const dragged = useEffectEvent(() => onMove?.(marker.getLngLat().toArray()));
  const react = useEffectEvent((event: Event) => {
    const key = event instanceof KeyboardEvent ? event.key : "";
    const nudge = NUDGES[key];
    if (key === "Tab" || key === "Escape") return;
    event.stopPropagation(); // The map would add a corner, pan or zoom.
    if (event.type === "click") onClick?.();
    if (event.type === "dblclick" || key === "Delete" || key === "Backspace") onRemove?.();
    if (nudge) {
      event.preventDefault();
      const at = map.project([x, y]);
      onMove?.(map.unproject([at.x + nudge[0], at.y + nudge[1]]).toArray());
    }
  });

  useEffect(() => {
    const stop = new AbortController();
    for (const type of ["click", "dblclick", "keydown"]) {
      marker.getElement().addEventListener(type, (event) => react(event), { signal: stop.signal });
    }
    const drag = marker.addTo(map).on("drag", () => dragged());
    return () => {
      stop.abort();
      drag.unsubscribe();
      marker.remove();
    };
  }, [map, marker]);
  useEffect(() => void marker.setLngLat([x, y]), [marker, x, y]);
  return null;
}
