import { useCallback, useEffect, useState } from "react";

import { get, getAllPages, type Page, path, type Query } from "./client";

const RETRY_MS = 3000;
const LARGEST_PAGE = 10_000;
const NO_ROWS: never[] = [];

export interface Loaded<T> {
  /** The last answer to this question, kept while a refresh fails. */
  value?: T;
  error?: string;
  reload: () => void;
}

/** Asks now, again after a failure, and every `refreshMs` while the page is in view. */
export function useAnswer<T>(key: string | null, refreshMs?: number, load = get<T>): Loaded<T> {
  const [state, setState] = useState<{ key: string; value?: T; error?: string }>();
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (key === null) return;
    const abort = new AbortController();
    let timer: number | undefined;
    const later = (wait?: number) => {
      if (wait) timer = window.setTimeout(() => (document.hidden ? later(1000) : ask()), wait);
    };
    const ask = () =>
      void load(key, abort.signal).then(
        (value) => {
          if (abort.signal.aborted) return;
          setState({ key, value });
          later(refreshMs);
        },
        ({ message }: Error) => {
          if (abort.signal.aborted) return;
          setState((last) => ({ ...(last?.key === key && last), key, error: message }));
          later(RETRY_MS);
        },
      );
    ask();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [key, refreshMs, load, attempt]);
  const reload = useCallback(() => setAttempt((count) => count + 1), []);
  return { ...(state?.key === key && state), reload };
}

export interface Rows<Row> extends Loaded<Page<Row>> {
  rows: Row[];
}

/** Up to `query.limit` rows of a resource, or without one, all of them. A null query asks nothing. */
export function useRows<Row>(resource: string, query: Query | null, refreshMs?: number): Rows<Row> {
  const key = query && path(resource, { ...query, limit: query.limit ?? LARGEST_PAGE });
  const answer = useAnswer<Page<Row>>(key, refreshMs, query?.limit ? get : getAllPages);
  return { ...answer, rows: answer.value?.data ?? NO_ROWS };
}

/** Runs something that a person asked for, and keeps what came of it. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const run = (action: () => Promise<unknown>) => {
    setState({ busy: true });
    action().then(
      () => setState({ busy: false }),
      ({ message }: Error) => setState({ busy: false, error: message }),
    );
  };
  return { ...state, run };
}
