// GTFS-RT gives delays and TfL gives waits. Each has its own words and its own idea of bad.
import type { DelayWindow } from "../../api/rows";
import type { Tone } from "../../components/controls";
import { delay } from "../../format";

export interface Measure {
  noun: string;
  format: (seconds: number | null | undefined) => string;
  /** Each band's name and colour, and the seconds at which the next starts. */
  bands: [string, Tone, number][];
}

export const MEASURES: Record<DelayWindow["measure"], Measure> = {
  delay: {
    noun: "delay",
    format: delay,
    bands: [
      ["Early", "info", -60],
      ["On time", "good", 120],
      ["2–5 min late", "warn", 300],
      ["Over 5 min", "bad", Infinity],
    ],
  },
  wait: {
    noun: "wait",
    format: (seconds) => delay(seconds).replace("+", ""),
    bands: [
      ["Under 10 min", "good", 600],
      ["10–20 min", "warn", 1200],
      ["Over 20 min", "bad", Infinity],
    ],
  },
};

export const toneOf = ({ bands }: Measure, seconds: number | null): Tone =>
  (seconds === null ? undefined : bands.find(([, , below]) => seconds < below)?.[1]) ?? "idle";

export const nameOf = ({ name, dimension_id }: DelayWindow) => name ?? dimension_id;

export const WINDOW_MS = 300_000;
