/**
 * The rows, with a null wherever the data stopped for a while, so that no line is drawn across.
 * A gap is a wait of over `least` milliseconds and several times the usual one.
 */
export function withGaps<Row>(rows: Row[], timeOf: (row: Row) => string, least: number) {
  const stamps = rows.map((row) => Date.parse(timeOf(row)));
  const waits = stamps.slice(1).map((time, index) => time - (stamps[index] ?? time));
  const usual = waits.toSorted((a, b) => a - b)[Math.floor(waits.length / 2)] ?? 0;
  const times: number[] = [];
  const slots: (Row | null)[] = [];
  rows.forEach((row, index) => {
    const time = stamps[index] ?? 0;
    if ((waits[index - 1] ?? 0) > Math.max(least, 4 * usual)) {
      times.push(time - 1);
      slots.push(null);
    }
    times.push(time);
    slots.push(row);
  });
  return { times, slots };
}
