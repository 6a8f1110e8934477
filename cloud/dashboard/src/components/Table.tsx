import { type KeyboardEvent, type ReactNode, useMemo, useState } from "react";

import { byName } from "../format";
import { useParameter } from "../route";
import { useSize } from "./useSize";

const ROW_HEIGHT = 34; // As in styles/table.css.
const SPARE_ROWS = 6;

export interface Column<Row> {
  title: string;
  /** What it sorts by, and shows unless there is a `cell`. */
  value: (row: Row) => string | number | null | undefined;
  cell?: (row: Row) => ReactNode;
  numeric?: boolean;
  /** Its share of the width. The default is 1. */
  share?: number;
  /** It is left out of a table narrower than this, in pixels. */
  from?: number;
}

interface Props<Row> {
  label: string;
  /** The URL parameter that holds the order: a column's title, after `-` for descending. */
  sortParameter: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  selected?: string;
  onSelect?: (row: Row) => void;
  empty: ReactNode;
}

const sortName = ({ title }: { title: string }) => title.toLowerCase();

/** Unknown values go last in either direction, and equal ones keep their order. */
function sorted<Row>(rows: Row[], column: Column<Row>, direction: number): Row[] {
  return rows
    .map((row) => ({ row, value: column.value(row) }))
    .sort(({ value: a }, { value: b }) => {
      if (a === b) return 0;
      if (a == null || b == null) return Number(a == null) - Number(b == null);
      return direction * (typeof a === "number" ? a - Number(b) : byName(a, String(b)));
    })
    .map(({ row }) => row);
}

function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const row = event.currentTarget;
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[
    event.key
  ];
  if (next instanceof HTMLElement) next.focus();
  else if (event.target === row && (event.key === "Enter" || event.key === " ")) row.click();
  else return;
  event.preventDefault();
}

/** Sorts any number of rows, and puts only those in view into the page. */
export function Table<Row>(props: Props<Row>) {
  const { label, columns, rows, keyOf, selected, onSelect } = props;
  const [sort, setSort] = useParameter(props.sortParameter);
  const [scrolled, setScrolled] = useState(0);
  const { ref, width, height } = useSize();

  const descending = sort.startsWith("-");
  const sortColumn = columns.find((column) => sortName(column) === sort.replace(/^-/, ""));
  const ordered = useMemo(
    () => (sortColumn ? sorted(rows, sortColumn, descending ? -1 : 1) : rows),
    [rows, sortColumn, descending],
  );
  if (!rows.length) return props.empty;

  const shown = columns.filter(({ from = 0 }) => width >= from);
  const shares = shown.reduce((sum, { share = 1 }) => sum + share, 0);
  const count = Math.ceil(height / ROW_HEIGHT) + 2 * SPARE_ROWS;
  const first = Math.max(0, Math.min(scrolled - SPARE_ROWS, rows.length - count));
  const inView = ordered.slice(first, first + count);
  const tabStop = Math.min(scrolled, rows.length - 1);
  const spacer = (skipped: number) =>
    skipped > 0 && <tr aria-hidden="true" style={{ height: skipped * ROW_HEIGHT }} />;

  return (
    <div
      className="table"
      ref={ref}
      onScroll={({ currentTarget }) => setScrolled(Math.ceil(currentTarget.scrollTop / ROW_HEIGHT))}
    >
      <table aria-label={label} aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th
                key={column.title}
                className={column.numeric ? "numeric" : undefined}
                style={{ width: `${(100 * (column.share ?? 1)) / shares}%` }}
                aria-sort={
                  column !== sortColumn ? undefined : descending ? "descending" : "ascending"
                }
              >
                <button
                  type="button"
                  onClick={() =>
                    setSort((column === sortColumn && !descending ? "-" : "") + sortName(column))
                  }
                >
                  {column.title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {spacer(first)}
          {inView.map((row, index) => (
            <tr
              key={keyOf(row)}
              aria-rowindex={first + index + 2}
              aria-current={keyOf(row) === selected || undefined}
              {...(onSelect && {
                tabIndex: first + index === tabStop ? 0 : -1,
                onClick: () => onSelect(row),
                onKeyDown: moveFocus,
              })}
            >
              {shown.map(({ title, numeric, cell, value }) => (
                <td
                  key={title}
                  className={numeric ? "numeric" : undefined}
                  title={cell ? undefined : String(value(row) ?? "")}
                >
                  {(cell ?? value)(row)}
                </td>
              ))}
            </tr>
          ))}
          {spacer(rows.length - first - inView.length)}
        </tbody>
      </table>
    </div>
  );
}
