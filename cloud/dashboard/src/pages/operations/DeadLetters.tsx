import { useState } from "react";

import { send } from "../../api/client";
import { useAction, useAnswer, useRows } from "../../api/hooks";
import type { DeadLetter, WholeDeadLetter } from "../../api/rows";
import { useSession } from "../../api/session";
import { Badge, Facts, Segments } from "../../components/controls";
import { IconButton } from "../../components/Icon";
import { Await, Empty, Panel, Problem } from "../../components/Panel";
import { type Column, Table } from "../../components/Table";
import { bytes, moment } from "../../format";
import { useParameter } from "../../route";

const PAGE_ROWS = 200;
const SHOWN_BYTES = 30_000;

const COLUMNS: Column<DeadLetter>[] = [
  { title: "Received", value: (l) => l.received_at, cell: (l) => moment(l.received_at) },
  { title: "Gateway", from: 700, value: (l) => l.gateway_id },
  { title: "Source", from: 700, share: 0.8, value: (l) => l.source },
  { title: "Reason", share: 3, value: (l) => l.reason },
  {
    title: "State",
    from: 520,
    share: 0.8,
    value: (l) => l.replayed_at ?? "",
    cell: (l) => (
      <Badge tone={l.replayed_at ? "good" : "warn"}>{l.replayed_at ? "replayed" : "waiting"}</Badge>
    ),
  },
];

/** The start of a payload as text, or in hexadecimal if it is not text. */
function preview(base64: string): string {
  const start = Uint8Array.from(atob(base64.slice(0, (SHOWN_BYTES / 3) * 4)), (c) =>
    c.charCodeAt(0),
  );
  const text = new TextDecoder().decode(start, { stream: true });
  const shown = /\0|\uFFFD/.test(text)
    ? Array.from(start, (byte) => byte.toString(16).padStart(2, "0")).join(" ")
    : text;
  return start.length === SHOWN_BYTES ? `${shown}…` : shown;
}

const sizeOf = (base64: string) => Math.floor((base64.replace(/=+$/, "").length * 3) / 4);

function showModal(dialog: HTMLDialogElement | null) {
  if (dialog && !dialog.open) dialog.showModal();
}

function Letter({
  id,
  onClose,
  onReplayed,
}: {
  id: string;
  onClose: () => void;
  onReplayed: () => void;
}) {
  const admin = useSession().role === "admin";
  const where = `dead_letters/${encodeURIComponent(id)}`;
  const answer = useAnswer<WholeDeadLetter>(where);
  const action = useAction();
  const letter = answer.value;
  const replay = async () => {
    await send("POST", `${where}/replay`);
    answer.reload();
    onReplayed();
  };
  return (
    <dialog ref={showModal} onClose={onClose} aria-label="Dead letter">
      <Panel
        title={`Dead letter ${id}`}
        tools={<IconButton icon="close" label="Close" onClick={onClose} />}
      >
        <Await answer={answer}>
          {letter && (
            <div className="form">
              <Facts
                facts={{
                  Reason: letter.reason,
                  Where: letter.place,
                  Gateway: letter.gateway_id,
                  Source: letter.source,
                  Vehicle: letter.vehicle_id,
                  Received: moment(letter.received_at),
                  Replayed: moment(letter.replayed_at),
                  Payload: bytes(sizeOf(letter.payload)),
                }}
              />
              <pre tabIndex={0}>{preview(letter.payload)}</pre>
              <Problem>{action.error}</Problem>
              {admin && (
                <div className="actions">
                  <button
                    type="button"
                    className="primary"
                    disabled={action.busy}
                    onClick={() => action.run(replay)}
                  >
                    Replay
                  </button>
                </div>
              )}
            </div>
          )}
        </Await>
      </Panel>
    </dialog>
  );
}

export function DeadLetters() {
  const [open, setOpen] = useParameter("letter");
  const [which, setWhich] = useParameter("letters", "waiting");
  const [gateway] = useParameter("gateway");
  const [cursors, setCursors] = useState<string[]>([]);
  const letters = useRows<DeadLetter>(
    "dead_letters",
    {
      columns: "id,gateway_id,source,reason,received_at,replayed_at",
      gateway_id: gateway || undefined,
      "replayed_at.null": which === "waiting" || undefined,
      cursor: cursors.at(-1),
      limit: PAGE_ROWS,
    },
    5000,
  );
  const older = letters.value?.next_cursor;
  return (
    <Panel
      title="Dead letters"
      className="letters"
      note={gateway}
      tools={
        <>
          {cursors.length > 0 && (
            <button
              type="button"
              className="quiet"
              onClick={() => setCursors(cursors.slice(0, -1))}
            >
              Newer
            </button>
          )}
          {older && (
            <button type="button" className="quiet" onClick={() => setCursors([...cursors, older])}>
              Older
            </button>
          )}
          <Segments
            label="Which dead letters"
            options={[
              ["waiting", "Waiting"],
              ["all", "All"],
            ]}
            value={which}
            onChange={setWhich}
          />
        </>
      }
    >
      <Await answer={letters}>
        <Table
          label="Dead letters"
          sortParameter="sort"
          columns={COLUMNS}
          rows={letters.rows}
          keyOf={(l) => String(l.id)}
          onSelect={(l) => setOpen(String(l.id))}
          empty={
            <Empty title="No dead letters">
              Input that cannot be read waits here, with its reason, until it is replayed.
            </Empty>
          }
        />
      </Await>
      {open && (
        <Letter key={open} id={open} onClose={() => setOpen("")} onReplayed={letters.reload} />
      )}
    </Panel>
  );
}
