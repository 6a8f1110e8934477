import { useRows } from "../../api/hooks";
import type { LineStatus } from "../../api/rows";
import { Badge, type Tone } from "../../components/controls";
import { Await, Empty, Panel } from "../../components/Panel";
import { ago, byName, moment, secondsBetween } from "../../format";

const OLD_AFTER_S = 600;

/** TfL's severities: 10 is a good service, those below it are worse, and those above are notices. */
function toneOf(severity: number): Tone {
  if (severity === 10 || severity === 18) return "good";
  if (severity === 20) return "idle"; // Closed for the night.
  return severity <= 6 || severity === 16 ? "bad" : "warn";
}

const ORDER: Tone[] = ["bad", "warn", "idle", "good"];
const nameOf = ({ line_name, line_id }: LineStatus) => line_name ?? line_id;

/** Each line's current status, from the day up to the newest one. */
export function ServiceStatus({ now }: { now: number }) {
  const latest = useRows<LineStatus>("line_status", { limit: 1 }, 15_000);
  const newest = latest.rows[0]?.accepted_at;
  const since = newest && new Date(Date.parse(newest) - 86_400_000).toISOString().slice(0, 10);
  const statuses = useRows<LineStatus>(
    "line_status",
    since ? { current: true, from: since } : null,
    15_000,
  );
  const isOld = (time: string) => secondsBetween(time, now) > OLD_AFTER_S;
  const rank = ({ severity }: LineStatus) => ORDER.indexOf(toneOf(severity));
  const rows = statuses.rows.toSorted((a, b) => rank(a) - rank(b) || byName(nameOf(a), nameOf(b)));
  return (
    <Panel
      title="TfL status"
      className="status"
      note={newest && `as of ${moment(newest, "minute")}`}
      tools={newest && isOld(newest) && <Badge tone="warn">old: {ago(newest, now)}</Badge>}
    >
      <Await answer={newest ? statuses : latest}>
        {rows.length ? (
          <ul className="list" tabIndex={0}>
            {rows.map((status, index) => (
              <li key={index} className="status-entry">
                <strong>{nameOf(status)}</strong>
                <Badge tone={isOld(status.accepted_at) ? "idle" : toneOf(status.severity)}>
                  {status.description}
                </Badge>
                {status.reason && <p className="note">{status.reason}</p>}
              </li>
            ))}
          </ul>
        ) : (
          <Empty title="No line statuses">
            They come from a source with the format <code>tfl-status</code>.
          </Empty>
        )}
      </Await>
    </Panel>
  );
}
