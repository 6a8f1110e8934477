// Numbers and times as people read them. An unknown value is a dash, never a zero.
type Maybe<T> = T | null | undefined;

export const UNKNOWN = "–";

const numberFormats = [0, 1, 2].map(
  (digits) =>
    new Intl.NumberFormat(undefined, {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    }),
);
const compactFormat = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumFractionDigits: 1,
});
const minuteFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const secondFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function number(value: Maybe<number>, unit = "", digits: 0 | 1 | 2 = 0): string {
  if (value == null) return UNKNOWN;
  return `${numberFormats[digits]?.format(value)}${unit && unit !== "%" ? " " : ""}${unit}`;
}

export const compact = (value: number) => compactFormat.format(value);

export const counted = (count: number, noun: string) =>
  `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytes(value: Maybe<number>): string {
  if (value == null) return UNKNOWN;
  const power = Math.min(4, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return number(value / 1000 ** power, ["B", "kB", "MB", "GB", "TB"][power], power ? 1 : 0);
}

export const distance = (metres: number) =>
  metres < 1000 ? number(metres, "m") : number(metres / 1000, "km", 1);

export function duration(seconds: Maybe<number>): string {
  if (seconds == null) return UNKNOWN;
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 60) return `${whole} s`;
  const minutes = Math.floor(whole / 60);
  if (minutes < 60) return `${minutes} min`;
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${number(Math.floor(hours / 24))} days`;
  return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
}

/** Minutes and seconds against the timetable: `+2:05`, or `−0:40` if early. */
export function delay(seconds: Maybe<number>): string {
  if (seconds == null) return UNKNOWN;
  const whole = Math.round(Math.abs(seconds));
  const sign = whole === 0 ? "" : seconds < 0 ? "−" : "+";
  return `${sign}${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export const secondsBetween = (from: string, to: string | number) =>
  (new Date(to).getTime() - Date.parse(from)) / 1000;

export function ago(time: Maybe<string>, now: number): string {
  if (!time) return "never";
  const seconds = secondsBetween(time, now);
  return seconds < 2 ? "just now" : `${duration(seconds)} ago`;
}

export const day = (time: number) => dayFormat.format(time);

export const timeOfDay = (time: number, precision: "minute" | "second") =>
  (precision === "minute" ? minuteFormat : secondFormat).format(time);

/** The time of day, after as much of the date as differs from today's. */
export function moment(time: Maybe<string | number>, precision: "minute" | "second" = "second") {
  if (time == null) return UNKNOWN;
  const [then, today] = [new Date(time), new Date()];
  const clock = timeOfDay(then.getTime(), precision);
  if (then.toDateString() === today.toDateString()) return clock;
  return `${(then.getFullYear() === today.getFullYear() ? dayFormat : dateFormat).format(then)} ${clock}`;
}

const collator = new Intl.Collator(undefined, { numeric: true });

export const byName = (a: string, b: string) => collator.compare(a, b);
