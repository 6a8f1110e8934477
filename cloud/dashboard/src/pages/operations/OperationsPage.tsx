import { useRows } from "../../api/hooks";
import { live } from "../../api/live";
import type { Gateway, Tally } from "../../api/rows";
import { Stat } from "../../components/controls";
import { number, UNKNOWN } from "../../format";
import { useStore } from "../../store";
import { DeadLetters } from "./DeadLetters";
import { Gateways, Ledger, stateOf } from "./Gateways";
import { Lake } from "./Lake";
import { Stages } from "./Stages";

export function OperationsPage() {
  const now = useStore(live).time || Date.now();
  const gateways = useRows<Gateway>("gateways", {}, 3000);
  const total = (part: keyof Tally) =>
    gateways.value?.data.reduce((sum, gateway) => sum + gateway[part], 0);
  const online = gateways.rows.filter((gateway) => stateOf(gateway, now)[0] === "online").length;
  const enrolled = gateways.rows.filter(({ revoked_at }) => !revoked_at).length;
  return (
    <div className="page operations">
      <div className="stats">
        <Stat
          label="Gateways online"
          value={gateways.value ? `${number(online)} of ${number(enrolled)}` : UNKNOWN}
        />
        <Stat label="Accepted" value={number(total("accepted"))} />
        <Stat label="Delivered" value={number(total("delivered"))} />
        <Stat label="Buffered" value={number(total("buffered"))} />
        <Stat
          label="Evicted"
          tone={total("evicted") ? "warn" : undefined}
          value={number(total("evicted"))}
        />
        <Stat
          label="Unaccounted"
          tone={total("unaccounted") ? "bad" : gateways.value && "good"}
          value={number(total("unaccounted"))}
        />
      </div>
      <Stages now={now} />
      <Gateways gateways={gateways} now={now} />
      <Ledger gateways={gateways.rows} />
      <DeadLetters />
      <Lake now={now} />
    </div>
  );
}
