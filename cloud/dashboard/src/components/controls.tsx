import { Fragment, type ReactNode } from "react";

import { download, type Query } from "../api/client";
import { useAction } from "../api/hooks";
import { UNKNOWN } from "../format";
import { Icon } from "./Icon";
import { Problem } from "./Panel";

export type Tone = "good" | "warn" | "bad" | "idle" | "info";

export function Badge({ tone, children }: { tone: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

interface StatProps {
  label: string;
  value: ReactNode;
  tone?: Tone;
  /** With these, the figure is also a filter. */
  pressed?: boolean;
  onClick?: () => void;
}

export function Stat({ label, value, tone, pressed, onClick }: StatProps) {
  const content = (
    <>
      <span className={tone ? `label dot ${tone}` : "label"}>{label}</span>{" "}
      <span className="figure">{value}</span>
    </>
  );
  return onClick ? (
    <button type="button" className="stat" aria-pressed={pressed} onClick={onClick}>
      {content}
    </button>
  ) : (
    <div className="stat">{content}</div>
  );
}

interface ChoiceProps {
  label: string;
  /** Each value with its name. */
  options: (readonly [string, string])[];
  value: string;
  onChange: (value: string) => void;
}

export function Segments({ label, options, value, onChange }: ChoiceProps) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(([option, name]) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}

export function Select({ label, options, value, onChange }: ChoiceProps) {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value)}>
      {options.map(([option, name]) => (
        <option key={option} value={option}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function Search({ label, value, onChange }: Omit<ChoiceProps, "options">) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}

export function Export(props: { resource: string; query?: Query; format: "csv" | "geojson" }) {
  const { resource, query = {}, format } = props;
  const action = useAction();
  const name = format === "csv" ? "CSV" : "GeoJSON";
  return (
    <>
      <button
        type="button"
        className="quiet"
        aria-label={`Export ${resource} as ${name}`}
        disabled={action.busy}
        onClick={() => action.run(() => download(resource, query, format))}
      >
        <Icon name="download" />
        {name}
      </button>
      <Problem>{action.error}</Problem>
    </>
  );
}

/** Names with their values. One with no value is left out. */
export function Facts({ facts }: { facts: Record<string, string | null | undefined> }) {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value &&
          value !== UNKNOWN && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
