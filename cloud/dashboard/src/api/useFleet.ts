import { useMemo } from "react";

import { useStore } from "../store";
import { useRows } from "./hooks";
import { live } from "./live";
import type { Feed } from "./rows";

/** The live state, less the vehicles of transit feeds, which have a page of their own. */
export function useFleet() {
  const state = useStore(live);
  const feeds = useRows<Feed>("feeds", { columns: "source" }, 10_000);
  const ready = state.time > 0 && Boolean(feeds.value ?? feeds.error);
  const transitSources = useMemo(() => feeds.rows.map(({ source }) => source), [feeds.rows]);
  const vehicles = useMemo(
    () => (ready ? state.vehicles.filter(({ source }) => !transitSources.includes(source)) : []),
    [ready, state.vehicles, transitSources],
  );
  return { ...state, ready, vehicles, transitSources };
}
