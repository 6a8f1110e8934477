import { useMemo, useState } from "react";

import { useRows } from "../../api/hooks";
import type { Geofence } from "../../api/rows";
import { useSession } from "../../api/session";
import { useFleet } from "../../api/useFleet";
import { Export } from "../../components/controls";
import { EventList } from "../../components/EventList";
import { Icon } from "../../components/Icon";
import { Await, Empty, Panel } from "../../components/Panel";
import { type Column, Table } from "../../components/Table";
import { distance, number } from "../../format";
import { Fences, outlineOf } from "../../map/Fences";
import { pointsOf } from "../../map/geometry";
import { MapView } from "../../map/MapView";
import { Vehicles } from "../../map/Vehicles";
import { setParameters, useParameter } from "../../route";
import { type Draft, draftOf, newDraft, type Shape } from "./draft";
import { FenceForm } from "./FenceForm";
import { ShapeEditor } from "./ShapeEditor";

const COLUMNS: Column<Geofence>[] = [
  { title: "Name", share: 1.7, value: (f) => f.name },
  {
    title: "Shape",
    share: 1.3,
    value: (f) => (f.radius_m ? `Circle, ${distance(f.radius_m)}` : "Area"),
  },
  {
    title: "Limit",
    numeric: true,
    value: (f) => f.speed_limit_kph,
    cell: (f) => number(f.speed_limit_kph, "km/h"),
  },
];

export function GeofencesPage() {
  const admin = useSession().role === "admin";
  const { ready, vehicles, events } = useFleet();
  const fences = useRows<Geofence>("geofences", {}, 5000);
  const [selected] = useParameter("fence");
  const [edited, setEdited] = useState<Draft>();

  const stored = fences.rows.find(({ name }) => name === selected);
  const untouched = useMemo(() => stored && draftOf(stored), [stored]);
  const draft = edited && (edited.stored ?? "") === selected ? edited : untouched;
  const others = useMemo(
    () => fences.rows.filter((fence) => fence !== stored),
    [fences.rows, stored],
  );
  const crossings = events.filter(
    ({ type, subject }) => type.startsWith("geofence_") && (!stored || subject === selected),
  );

  const open = (name: string) => setParameters({ fence: name, map: null });
  const draw = (shape: Shape) => {
    setParameters({ fence: null });
    setEdited(newDraft(shape));
  };
  const close = () => {
    setEdited(undefined);
    setParameters({ fence: null });
    fences.reload();
  };

  return (
    <div className="page geofences">
      <MapView
        label="Map of the geofences"
        subject={ready && fences.value ? selected : undefined}
        frame={() =>
          stored ? outlineOf(stored) : [...fences.rows.flatMap(outlineOf), ...pointsOf(vehicles)]
        }
      >
        <Fences fences={others} onPick={draft ? undefined : open} />
        <Vehicles vehicles={vehicles} />
        <ShapeEditor
          shape={draft?.shape}
          drawing={Boolean(draft) && !stored}
          onChange={admin && draft ? (shape) => setEdited({ ...draft, shape }) : undefined}
        />
      </MapView>
      {draft ? (
        <FenceForm key={selected} draft={draft} onChange={setEdited} onClose={close} />
      ) : (
        <Panel
          title="Geofences"
          className="fences"
          note={!admin && "read-only"}
          tools={<Export resource="geofences" format="geojson" />}
        >
          {admin && (
            <div className="actions toolbar">
              <button
                type="button"
                className="primary"
                onClick={() => draw({ kind: "polygon", corners: [] })}
              >
                <Icon name="fence" /> Draw an area
              </button>
              <button type="button" onClick={() => draw({ kind: "circle", radius: 0 })}>
                <Icon name="circle" /> Draw a circle
              </button>
            </div>
          )}
          <Await answer={fences}>
            <Table
              label="Geofences"
              sortParameter="sort"
              columns={COLUMNS}
              rows={fences.rows}
              keyOf={(f) => f.name}
              onSelect={(f) => open(f.name)}
              empty={
                <Empty title="No geofences yet">
                  Draw one around a depot or a customer, and each arrival and departure becomes an
                  event.
                </Empty>
              }
            />
          </Await>
        </Panel>
      )}
      <Panel title="Recent crossings" className="feed">
        <EventList events={crossings} named empty={<Empty title="None lately" />} />
      </Panel>
    </div>
  );
}
