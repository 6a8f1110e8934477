// The page and its state live in the URL, so that any view can be shared, reloaded or gone back to.
import { type ComponentProps, useCallback, useSyncExternalStore } from "react";

import { Store } from "./store";

type Changes = Record<string, string | null | undefined>;

const url = new Store(new URL(location.href));
const readLocation = () => url.set(new URL(location.href));
addEventListener("popstate", readLocation);

export function href(path: string, changes: Changes = {}, base = ""): string {
  const query = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  const text = query.toString().replaceAll("%2C", ",").replaceAll("%3A", ":");
  return text ? `${path}?${text}` : path;
}

export function navigate(to: string) {
  history.pushState(null, "", to);
  readLocation();
}

/** Changes this page's parameters in place, with no new step for the Back button. */
export function setParameters(changes: Changes) {
  history.replaceState(null, "", href(location.pathname, changes, location.search));
  readLocation();
}

export const parameter = (name: string) => url.get().searchParams.get(name);

export const usePath = () => useSyncExternalStore(url.subscribe, () => url.get().pathname);

export function useParameter(name: string, fallback = ""): [string, (value: string) => void] {
  const value = useSyncExternalStore(url.subscribe, () => parameter(name)) ?? fallback;
  const set = useCallback(
    (next: string) => setParameters({ [name]: next === fallback ? null : next }),
    [name, fallback],
  );
  return [value, set];
}

export function Link({ to, ...rest }: { to: string } & ComponentProps<"a">) {
  return (
    <a
      {...rest}
      href={to}
      onClick={(click) => {
        click.stopPropagation();
        if (click.metaKey || click.ctrlKey || click.shiftKey || click.altKey) return;
        click.preventDefault();
        navigate(to);
      }}
    />
  );
}
