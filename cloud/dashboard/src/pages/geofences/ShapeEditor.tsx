import { useEffect, useEffectEvent, useMemo } from "react";

import { useMap } from "../../map/context";
import { feature, lineFeature, metresBetween, type Point, pointFrom } from "../../map/geometry";
import { type Layer, Layers } from "../../map/Layers";
import { colour } from "../../theme";
import { isComplete, ringOf, type Shape } from "./draft";
import { Handle } from "./Handle";

const layers = (): Layer[] => [
  {
    type: "fill",
    filter: ["==", ["geometry-type"], "Polygon"],
    paint: { "fill-color": colour("info"), "fill-opacity": 0.14 },
  },
  {
    type: "line",
    layout: { "line-join": "round" },
    paint: { "line-color": colour("info"), "line-width": 2 },
  },
];

interface Props {
  shape: Shape | undefined;
  /** Whether a click on the map adds to the shape. */
  drawing: boolean;
  /** Undefined if the shape is only to be shown. */
  onChange: ((shape: Shape) => void) | undefined;
}

function Handles({ shape, onChange }: { shape: Shape; onChange: (shape: Shape) => void }) {
  if (shape.kind === "imported") return null;
  if (shape.kind === "circle") {
    const { centre, radius } = shape;
    return (
      centre && (
        <>
          <Handle
            label="Centre"
            point={centre}
            onMove={(to) => onChange({ ...shape, centre: to })}
          />
          <Handle
            label="Edge"
            point={pointFrom(centre, radius, 90)}
            onMove={(to) =>
              onChange({ ...shape, radius: Math.max(10, Math.round(metresBetween(centre, to))) })
            }
          />
        </>
      )
    );
  }
  const { corners } = shape;
  const splice = (index: number, count: number, ...points: Point[]) =>
    onChange({ ...shape, corners: corners.toSpliced(index, count, ...points) });
  return corners.flatMap((corner, index) => {
    const next = corners[(index + 1) % corners.length] ?? corner;
    const middle: Point = [(corner[0] + next[0]) / 2, (corner[1] + next[1]) / 2];
    return [
      <Handle
        key={index}
        label={`Corner ${index + 1}`}
        point={corner}
        onMove={(to) => splice(index, 1, to)}
        onRemove={corners.length === 3 ? undefined : () => splice(index, 1)}
      />,
      corners.length > 2 && (
        <Handle
          key={`after ${index}`}
          label={`Add a corner after ${index + 1}`}
          point={middle}
          onClick={() => splice(index + 1, 0, middle)}
        />
      ),
    ];
  });
}

export function ShapeEditor({ shape, drawing, onChange }: Props) {
  const map = useMap();
  const place = useEffectEvent((point: Point) => {
    if (shape?.kind === "polygon") onChange?.({ ...shape, corners: [...shape.corners, point] });
    if (shape?.kind !== "circle") return;
    // A first radius that can be seen and grasped at this zoom.
    const at = map.project(point);
    const seen = metresBetween(point, map.unproject([at.x + 60, at.y]).toArray());
    const radius = shape.centre
      ? shape.radius
      : Math.max(10, Math.round(Number(seen.toPrecision(2))));
    onChange?.({ ...shape, centre: point, radius });
  });

  useEffect(() => {
    if (!drawing) return;
    const [canvas, container] = [map.getCanvas(), map.getCanvasContainer()];
    const click = map.on("click", ({ lngLat }) => place(lngLat.toArray()));
    const press = ({ key }: KeyboardEvent) => key === "Enter" && place(map.getCenter().toArray());
    canvas.addEventListener("keydown", press);
    container.classList.add("drawing");
    map.doubleClickZoom.disable();
    return () => {
      click.unsubscribe();
      canvas.removeEventListener("keydown", press);
      container.classList.remove("drawing");
      map.doubleClickZoom.enable();
    };
  }, [map, drawing]);

  const features = useMemo(() => {
    if (!shape) return [];
    if (shape.kind === "imported") return [feature(shape.fence.geometry)];
    const ring = ringOf(shape);
    if (isComplete(shape)) return [feature({ type: "Polygon", coordinates: [ring] })];
    return ring.length > 1 ? [lineFeature(ring)] : [];
  }, [shape]);

  return (
    <>
      <Layers id="draft" features={features} layers={layers} />
      {shape && onChange && <Handles shape={shape} onChange={onChange} />}
      {drawing && shape && !isComplete(shape) && (
        <p className="hint">
          {shape.kind === "circle" ? "Click the map at its centre" : "Click the map at each corner"}
        </p>
      )}
    </>
  );
}
