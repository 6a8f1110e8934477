import { useMemo } from "react";

import type { Signals } from "../../api/rows";
import { Chart } from "../../components/Chart";
import { number } from "../../format";
import { chooseSpan } from "./span";

type Charted = Exclude<keyof Signals, "ignition">;

const CHARTS: { signal: Charted; title: string; unit: string; digits?: 1; fromZero?: boolean }[] = [
  { signal: "speed_kph", title: "Speed", unit: "km/h", fromZero: true },
  { signal: "fuel_pct", title: "Fuel", unit: "%", digits: 1 },
  { signal: "battery_pct", title: "Charge", unit: "%", digits: 1 },
  { signal: "engine_rpm", title: "Engine speed", unit: "rpm", fromZero: true },
  { signal: "coolant_c", title: "Coolant", unit: "°C" },
  { signal: "outside_c", title: "Outside air", unit: "°C", digits: 1 },
  { signal: "altitude_m", title: "Altitude", unit: "m" },
  { signal: "odometer_km", title: "Odometer", unit: "km", digits: 1 },
];

interface Props {
  times: number[];
  slots: (Signals | null)[];
  span: [number, number];
  onHover: (index: number | null) => void;
}

/** One chart for each signal that the vehicle sent. */
export function SignalCharts({ times, slots, span, onHover }: Props) {
  const charts = useMemo(
    () =>
      CHARTS.filter(({ signal }) => slots.some((slot) => slot?.[signal] != null)).map((chart) => ({
        ...chart,
        lines: [
          { name: "", values: slots.map((slot) => slot && (slot[chart.signal] ?? undefined)) },
        ],
      })),
    [slots],
  );
  return (
    <div className="charts">
      {charts.map(({ title, unit, digits, fromZero, lines }) => (
        <Chart
          key={title}
          title={title}
          times={times}
          lines={lines}
          span={span}
          fromZero={fromZero}
          format={(value) => number(value, unit, digits)}
          formatTick={number}
          onZoom={chooseSpan}
          onHover={onHover}
        />
      ))}
    </div>
  );
}
