import { useMemo } from "react";

import { type Rows, useRows } from "../../api/hooks";
import type { Gateway, LedgerRun, Tally } from "../../api/rows";
import { Badge, Export, Search, type Tone } from "../../components/controls";
import { Await, Empty, Panel } from "../../components/Panel";
import { type Column, Table } from "../../components/Table";
import { ago, bytes, moment, number, secondsBetween } from "../../format";
import { useParameter } from "../../route";

const SILENT_AFTER_S = 300;

export function stateOf({ revoked_at, last_contact_at }: Gateway, now: number): [string, Tone] {
  if (revoked_at) return ["revoked", "idle"];
  if (!last_contact_at) return ["enrolled", "idle"];
  return secondsBetween(last_contact_at, now) > SILENT_AFTER_S
    ? ["silent", "bad"]
    : ["online", "good"];
}

const tally = (title: string, part: keyof Tally, from: number, alarm?: Tone): Column<Tally> => ({
  title,
  from,
  numeric: true,
  value: (row) => row[part],
  cell: (row) =>
    alarm && row[part] ? <Badge tone={alarm}>{number(row[part])}</Badge> : number(row[part]),
});

const gatewayColumns = (now: number): Column<Gateway>[] => [
  { title: "Gateway", share: 1.3, value: (g) => g.gateway_id },
  {
    title: "State",
    from: 480,
    value: (g) => stateOf(g, now)[0],
    cell: (g) => <Badge tone={stateOf(g, now)[1]}>{stateOf(g, now)[0]}</Badge>,
  },
  {
    title: "Last contact",
    share: 1.1,
    numeric: true,
    value: (g) => (g.last_contact_at ? -Date.parse(g.last_contact_at) : null),
    cell: (g) => ago(g.last_contact_at, now),
  },
  {
    title: "Backlog",
    numeric: true,
    value: (g) => g.backlog_bytes,
    cell: (g) => bytes(g.backlog_bytes),
  },
  {
    title: "Sent",
    numeric: true,
    value: (g) => g.bytes_received,
    cell: (g) => bytes(g.bytes_received),
  },
  { ...tally("Unaccounted", "unaccounted", 600, "bad"), share: 1.1 },
];

const LEDGER_COLUMNS: Column<LedgerRun>[] = [
  { title: "Run", share: 1.9, value: (r) => `${r.gateway_id} / ${r.source}` },
  {
    title: "Since",
    from: 640,
    value: (r) => r.first_seen_at,
    cell: (r) => moment(r.first_seen_at, "minute"),
  },
  tally("Accepted", "accepted", 440),
  tally("Delivered", "delivered", 0),
  tally("Buffered", "buffered", 520),
  { ...tally("Evicted", "evicted", 0, "warn"), share: 0.85 },
  {
    ...tally("Unaccounted", "unaccounted", 0),
    share: 1.4,
    cell: (r) =>
      r.unaccounted || r.unknown_after ? (
        <span title={r.unknown_after ? `Unknown after ${moment(r.unknown_after)}` : undefined}>
          <Badge tone="bad">
            {number(r.unaccounted)}
            {r.unknown_after && "+"}
          </Badge>
        </span>
      ) : (
        "0"
      ),
  },
];

export function Gateways({ gateways, now }: { gateways: Rows<Gateway>; now: number }) {
  const [selected, select] = useParameter("gateway");
  const [search, setSearch] = useParameter("q");
  const rows = useMemo(
    () =>
      gateways.rows.filter(({ gateway_id }) =>
        gateway_id.toLowerCase().includes(search.trim().toLowerCase()),
      ),
    [gateways.rows, search],
  );
  const empty = search ? (
    <Empty title="No gateway matches" />
  ) : (
    <Empty title="No gateways yet">
      Enrol one with <code>waybill gateway add</code>.
    </Empty>
  );
  return (
    <Panel
      title="Gateways"
      tools={
        <>
          <Search label="Search gateways" value={search} onChange={setSearch} />
          <Export resource="gateways" format="csv" />
        </>
      }
    >
      <Await answer={gateways}>
        <Table
          label="Gateways"
          sortParameter="gateways"
          columns={gatewayColumns(now)}
          rows={rows}
          keyOf={(g) => g.gateway_id}
          selected={selected}
          onSelect={(g) => select(g.gateway_id === selected ? "" : g.gateway_id)}
          empty={empty}
        />
      </Await>
    </Panel>
  );
}

const MOST_RUNS = 2000;

export function Ledger({ gateways }: { gateways: Gateway[] }) {
  const [selected] = useParameter("gateway");
  const query = { gateway_id: selected || undefined };
  const runs = useRows<LedgerRun>("ledger", { ...query, limit: MOST_RUNS }, 5000);
  const notice = gateways.find(({ gateway_id }) => gateway_id === selected)?.notice;
  const note =
    selected ||
    (runs.value?.next_cursor ? "the first runs: choose a gateway" : "what became of each record");
  return (
    <Panel
      title="Ledger"
      note={note}
      tools={<Export resource="ledger" query={query} format="csv" />}
    >
      {notice && <p className="problem">Last notice: {notice}</p>}
      <Await answer={runs}>
        <Table
          label="Ledger"
          sortParameter="ledger"
          columns={LEDGER_COLUMNS}
          rows={runs.rows}
          keyOf={(r) => `${r.gateway_id} ${r.run}`}
          empty={
            <Empty title="No runs yet">A run is one source's share of one start of an agent.</Empty>
          }
        />
      </Await>
    </Panel>
  );
}
