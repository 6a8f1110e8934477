// What floats over a map.
import type { ReactNode } from "react";

import type { Tone } from "../components/controls";
import { IconButton } from "../components/Icon";

export function Legend({ entries }: { entries: (readonly [string, Tone])[] }) {
  return (
    <ul className="map-legend" aria-label="Legend">
      {entries.map(([name, tone]) => (
        <li key={name} className={`dot ${tone}`}>
          {name}
        </li>
      ))}
    </ul>
  );
}

export function Card(props: {
  title: string;
  badge?: ReactNode;
  onClose: () => void;
  children: ReactNode;
}) {
  return (
    <aside className="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <span>{props.badge}</span>
        <IconButton icon="close" label="Close" onClick={props.onClose} />
      </header>
      {props.children}
    </aside>
  );
}
