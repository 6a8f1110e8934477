import {
  LngLatBounds,
  Map,
  NavigationControl,
  ScaleControl,
  setWorkerUrl,
  type StyleSpecification,
} from "maplibre-gl";
import workerUrl from "maplibre-gl/dist/maplibre-gl-csp-worker.js?url";
import "maplibre-gl/dist/maplibre-gl.css";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";

import { useSession } from "../api/session";
import { IconButton } from "../components/Icon";
import { Empty } from "../components/Panel";
import { parameter, setParameters } from "../route";
import { useStore } from "../store";
import { theme } from "../theme";
import { outlineStyle, remoteStyle } from "./baseStyle";
import { MapContext } from "./context";
import type { Point } from "./geometry";
import { Graticule } from "./Graticule";
import { Places } from "./Places";

setWorkerUrl(workerUrl);

interface Props {
  label: string;
  /** What the map frames, once there is any, unless the URL says where to look. */
  frame: () => Point[];
  /** The map frames again when this changes. Undefined while there is nothing to frame. */
  subject: string | undefined;
  children: ReactNode;
}

/** The view in the URL: `map=latitude,longitude,zoom`. */
function chosenView() {
  const [latitude = NaN, longitude = NaN, zoom = NaN] = (parameter("map") ?? "")
    .split(",")
    .map(Number);
  const valid = Math.abs(latitude) <= 90 && Number.isFinite(longitude + zoom);
  return valid ? { center: [longitude, latitude] as Point, zoom } : undefined;
}

function makeMap(container: HTMLElement, style: StyleSpecification, label: string): Map {
  const map = new Map({
    container,
    style,
    center: [10, 35],
    zoom: 1,
    ...chosenView(),
    maxZoom: 19,
    maxPitch: 0,
    dragRotate: false,
    renderWorldCopies: false,
    fadeDuration: 0,
    attributionControl: { compact: false },
    // On a phone the map is part of a page, which one finger must be able to scroll.
    cooperativeGestures: matchMedia("(pointer: coarse)").matches,
    locale: { "Map.Title": label },
  });
  map.touchZoomRotate.disableRotation();
  map.keyboard.disableRotation();
  map.addControl(new NavigationControl({ showCompass: false }));
  map.addControl(new ScaleControl());
  map.on("moveend", ({ originalEvent }) => {
    if (!originalEvent) return;
    const { lat, lng } = map.getCenter();
    setParameters({ map: `${lat.toFixed(5)},${lng.toFixed(5)},${map.getZoom().toFixed(2)}` });
  });
  return map;
}

function frameMap(map: Map, points: Point[]) {
  if (!points.length) return;
  const bounds = points.reduce((box, point) => box.extend(point), new LngLatBounds());
  const { clientWidth, clientHeight } = map.getContainer();
  const padding = Math.min(56, clientWidth / 8, clientHeight / 8);
  map.fitBounds(bounds, { padding, maxZoom: 15, animate: false });
}

/** A map for `Layers` to draw on: the configured style if it can be had, else the bundled one. */
export function MapView({ label, frame, subject, children }: Props) {
  const [container, ref] = useState<HTMLDivElement | null>(null);
  const [shown, setShown] = useState<{ map: Map; outline: boolean } | "unsupported">();
  const styleUrl = useSession().map_style;
  const shade = useStore(theme);

  useEffect(() => {
    if (!container) return;
    let made: Map | undefined;
    let wanted = true;
    const font = document.fonts.load('500 1em "Inter Variable"').catch(() => undefined);
    void Promise.all([styleUrl ? remoteStyle(styleUrl) : undefined, font]).then(([remote]) => {
      if (!wanted) return;
      try {
        const map = (made = makeMap(container, remote ?? outlineStyle(), label));
        void map.once("style.load", () => setShown({ map, outline: !remote }));
      } catch {
        setShown("unsupported");
      }
    });
    return () => {
      wanted = false;
      setShown(undefined);
      made?.remove();
    };
  }, [container, styleUrl, label, shade]);

  const ready = shown === "unsupported" ? undefined : shown;
  const frameUnlessChosen = useEffectEvent((map: Map) => chosenView() ?? frameMap(map, frame()));
  useEffect(() => {
    if (ready && subject !== undefined) frameUnlessChosen(ready.map);
  }, [ready, subject]);

  return (
    <div className="map">
      <div className="canvas" ref={ref} />
      {shown === "unsupported" && (
        <Empty title="The map needs WebGL">
          This browser has it turned off. All else works without it.
        </Empty>
      )}
      {ready && (
        <MapContext value={ready.map}>
          {ready.outline && <Graticule />}
          {ready.outline ? <Places>{children}</Places> : children}
          <div className="frame-all">
            <IconButton
              icon="fit"
              label="Show all"
              onClick={() => {
                setParameters({ map: null });
                frameMap(ready.map, frame());
              }}
            />
          </div>
        </MapContext>
      )}
    </div>
  );
}
