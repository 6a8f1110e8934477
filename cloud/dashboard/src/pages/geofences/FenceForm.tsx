import { type ComponentProps, useState } from "react";

import { send } from "../../api/client";
import { useAction } from "../../api/hooks";
import { useSession } from "../../api/session";
import { Panel, Problem } from "../../components/Panel";
import { type Draft, featureOf, isComplete } from "./draft";

const HELP = {
  polygon:
    "Drag a corner to move it, and double-click it to remove it. By keyboard: Enter on the map places a corner, the arrows move it and Delete removes it.",
  circle: "Drag its centre or its edge. By keyboard: Enter on the map places the centre.",
  imported: "This shape has holes, several parts or many corners. To change it, import it again.",
};

const fencePath = (name: string) => `geofences/${encodeURIComponent(name)}`;

/** A geofence is known by its name, so a new name is a new geofence in place of the old. */
async function save(draft: Draft) {
  const { stored } = draft;
  if (stored === draft.name.trim())
    return void (await send("PUT", fencePath(stored), featureOf(draft)));
  await send("POST", "geofences", featureOf(draft));
  if (stored !== undefined) await send("DELETE", fencePath(stored));
}

function Field({
  label,
  onText,
  ...input
}: { label: string; onText: (text: string) => void } & ComponentProps<"input">) {
  const readOnly = useSession().role !== "admin";
  return (
    <label>
      {label}
      <input {...input} readOnly={readOnly} onChange={({ target }) => onText(target.value)} />
    </label>
  );
}

interface Props {
  draft: Draft;
  onChange: (draft: Draft) => void;
  onClose: () => void;
}

export function FenceForm({ draft, onChange, onClose }: Props) {
  const admin = useSession().role === "admin";
  const action = useAction();
  const [deleting, setDeleting] = useState(false);
  const { stored, shape } = draft;
  const finish = (work: () => Promise<unknown>) => action.run(() => work().then(onClose));
  return (
    <Panel title={stored === undefined ? "New geofence" : "Geofence"} className="fences">
      <form
        className="form"
        onSubmit={(submit) => {
          submit.preventDefault();
          finish(() => save(draft));
        }}
      >
        <Field
          label="Name"
          required
          value={draft.name}
          onText={(name) => onChange({ ...draft, name })}
        />
        {shape.kind === "circle" && shape.centre && (
          <Field
            label="Radius, m"
            type="number"
            min={1}
            step="any"
            required
            value={shape.radius || ""}
            onText={(text) => onChange({ ...draft, shape: { ...shape, radius: Number(text) } })}
          />
        )}
        <Field
          label="Speed limit inside, km/h"
          type="number"
          min={1}
          step="any"
          placeholder="None"
          value={draft.speedLimit}
          onText={(speedLimit) => onChange({ ...draft, speedLimit })}
        />
        <Field
          label="Vehicles, such as VAN-*"
          value={draft.vehicles}
          onText={(vehicles) => onChange({ ...draft, vehicles })}
        />
        {admin && <p className="note">{HELP[shape.kind]}</p>}
        <Problem>{action.error}</Problem>
        <div className="actions">
          {admin && (
            <button className="primary" disabled={action.busy || !isComplete(shape)}>
              Save
            </button>
          )}
          <button type="button" onClick={onClose}>
            {admin ? "Cancel" : "Back"}
          </button>
          {admin && stored !== undefined && (
            <button
              type="button"
              className="danger tools"
              disabled={action.busy}
              onBlur={() => setDeleting(false)}
              onClick={() =>
                deleting ? finish(() => send("DELETE", fencePath(stored))) : setDeleting(true)
              }
            >
              {deleting ? "Really delete" : "Delete"}
            </button>
          )}
        </div>
      </form>
    </Panel>
  );
}
