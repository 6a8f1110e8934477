import { type ReactNode, useId } from "react";

import type { Loaded } from "../api/hooks";

interface PanelProps {
  title: string;
  note?: ReactNode;
  tools?: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Panel({ title, note, tools, className = "", children }: PanelProps) {
  const id = useId();
  return (
    <section className={`panel ${className}`} aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {note && <span className="note">{note}</span>}
        {tools && <div className="tools">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Problem({ children }: { children?: ReactNode }) {
  return children ? (
    <p className="problem" role="alert">
      {children}
    </p>
  ) : null;
}

export const Loading = () => <div className="loading" role="status" aria-label="Loading" />;

/** Shows its children once there is an answer, and says so when that answer could not be renewed. */
export function Await({ answer, children }: { answer: Loaded<unknown>; children: ReactNode }) {
  if (answer.value === undefined) {
    return answer.error ? (
      <Empty title="This could not be loaded">{answer.error}</Empty>
    ) : (
      <Loading />
    );
  }
  return (
    <>
      <Problem>{answer.error && `Not up to date. ${answer.error}`}</Problem>
      {children}
    </>
  );
}
