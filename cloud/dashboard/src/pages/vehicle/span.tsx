// The stretch of time that the page shows: `range=1h` up to now, or `from` and `to`.
import { Segments } from "../../components/controls";
import { setParameters, useParameter } from "../../route";

const RANGES = [
  ["15m", "15 min"],
  ["1h", "1 h"],
  ["6h", "6 h"],
  ["24h", "24 h"],
  ["7d", "7 days"],
] as const;
const DEFAULT_RANGE = "15m";

export interface Span {
  from: string;
  /** Undefined for now. */
  to?: string;
}

export function useSpan(): Span {
  const [range] = useParameter("range", DEFAULT_RANGE);
  const [from] = useParameter("from");
  const [to] = useParameter("to");
  return from ? { from, to: to || undefined } : { from: `-${range}` };
}

export function chooseSpan(from: number, to?: number) {
  const text = (time: number) => new Date(time).toISOString();
  setParameters({ from: text(from), to: to ? text(to) : null, range: null, map: null });
}

const localText = (time: number) =>
  new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

function TimeField(props: { label: string; time: number; onChange: (time: number) => void }) {
  const text = localText(props.time);
  const commit = (typed: string) => {
    if (typed !== text && Date.parse(typed) > 0) props.onChange(Date.parse(typed));
  };
  // A date is taken when it is finished, as each digit of a year makes a valid one.
  return (
    <input
      key={text}
      type="datetime-local"
      aria-label={props.label}
      defaultValue={text}
      onBlur={({ target }) => commit(target.value)}
      onKeyDown={({ key, currentTarget }) => key === "Enter" && commit(currentTarget.value)}
    />
  );
}

export function SpanPicker({ now }: { now: number }) {
  const span = useSpan();
  const [from, to] = [Date.parse(span.from), span.to ? Date.parse(span.to) : now];
  const custom = !span.from.startsWith("-");
  const choose = (range: string) => {
    if (range === "custom") return custom ? undefined : chooseSpan(now - 3_600_000, now);
    setParameters({
      range: range === DEFAULT_RANGE ? null : range,
      from: null,
      to: null,
      map: null,
    });
  };
  return (
    <>
      {custom && Number.isFinite(from + to) && (
        <>
          <TimeField
            label="From"
            time={from}
            onChange={(time) => chooseSpan(time, Math.max(to, time + 60_000))}
          />
          <TimeField
            label="To"
            time={to}
            onChange={(time) => chooseSpan(Math.min(from, time - 60_000), time)}
          />
        </>
      )}
      <Segments
        label="Range"
        options={[...RANGES, ["custom", "Dates"]]}
        value={custom ? "custom" : span.from.slice(1)}
        onChange={choose}
      />
    </>
  );
}
