const PATHS = {
  fleet: "M12 3 5 20l7-4 7 4z",
  vehicle: "M3 7h11v9H3zM14 10h4l3 3v3h-7M7 19.5a1 1 0 1 0 0-.01M17 19.5a1 1 0 1 0 0-.01",
  fence: "m5 8 8-4 7 6-3 10-11-2z",
  transit:
    "M7 3h10a2 2 0 0 1 2 2v12H5V5a2 2 0 0 1 2-2zM5 11h14M8 17l-1 4M16 17l1 4M9 14h.01M15 14h.01",
  operations: "M3 12h4l3-8 4 16 3-8h4",
  theme: "M20 14A8 8 0 1 1 10 4a6.5 6.5 0 0 0 10 10z",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  enter: "M14 4h5v16h-5M10 8l4 4-4 4M14 12H4",
  brake: "M12 5a7 7 0 1 0 .01 0M12 9v3M12 15h.01M3.5 7a11 11 0 0 0 0 10M20.5 7a11 11 0 0 1 0 10",
  speed: "M5 18a9 9 0 1 1 14 0M12 13l4-5",
  idle: "M9 6v12M15 6v12",
  fuel: "M12 3s6 7 6 11a6 6 0 0 1-12 0c0-4 6-11 6-11z",
  battery: "M3 8h15v8H3zM21 11v2M6.5 11v2",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  close: "m6 6 12 12M18 6 6 18",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  circle: "M12 4a8 8 0 1 0 .01 0",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: { icon: IconName; label: string; onClick: () => void }) {
  return (
    <button
      type="button"
      className="quiet square"
      aria-label={props.label}
      title={props.label}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}
