import { signOut, token } from "./token";

type Value = string | number | boolean;
export type Query = Record<string, Value | Value[] | undefined>;

export interface Page<Row> {
  data: Row[];
  next_cursor: string | null;
}

/** A path under /api/v1/. A list of values repeats its parameter. */
export function path(resource: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, String(value)]),
  );
  return pairs.length ? `${resource}?${new URLSearchParams(pairs)}` : resource;
}

/** Rejects with a message for people, unless the status is a success. */
export async function request(to: string, init: RequestInit = {}): Promise<Response> {
  const secret = token.get();
  const headers = new Headers(init.headers);
  headers.set("Authorization", `Bearer ${secret}`);
  const response = await fetch(`/api/v1/${to}`, { ...init, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && secret === token.get()) signOut("refused");
  const body = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Error(body.error ?? `The server answered ${response.status}.`);
}

export async function get<T>(to: string, signal?: AbortSignal): Promise<T> {
  return (await request(to, { signal })).json() as Promise<T>;
}

/** `to` must have a query. */
export async function getAllPages<Row>(to: string, signal?: AbortSignal): Promise<Page<Row>> {
  let page = await get<Page<Row>>(to, signal);
  let { data } = page;
  while (page.next_cursor) {
    page = await get<Page<Row>>(`${to}&cursor=${page.next_cursor}`, signal);
    data = data.concat(page.data);
  }
  return { data, next_cursor: null };
}

export async function send<T>(method: string, to: string, body: object = {}): Promise<T> {
  const headers = { "Content-Type": "application/json" };
  const response = await request(to, { method, headers, body: JSON.stringify(body) });
  return response.json() as Promise<T>;
}

export async function download(resource: string, query: Query, format: "csv" | "geojson") {
  const file = await (await request(path(resource, { ...query, format }))).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${resource}.${format}`;
  link.click();
  URL.revokeObjectURL(link.href);
}
