import { createHash, timingSafeEqual } from "node:crypto";

/** What `waybill graphql` has read from waybill.toml. The database is in libpq's PG* variables. */
export interface Settings {
  host: string;
  port: number;
  /** Files. Both are empty for plain HTTP. */
  certificate: string;
  key: string;
  tokens: string[];
  /** Absent if the database has none for us. */
  role?: string;
  views: { name: string; description: string; key: string[] }[];
}

export function readSettings(): Settings {
  const text = process.env.WAYBILL_GRAPHQL;
  if (!text) throw new Error("start this with `waybill graphql`");
  return JSON.parse(text) as Settings;
}

const digest = (text: string) => createHash("sha256").update(text).digest();

/** Whether `authorization` is `Bearer` and one of the tokens. */
export function isAuthorized({ tokens }: Settings, authorization: unknown): boolean {
  if (typeof authorization !== "string") return false;
  const presented = /^bearer +(\S+) *$/i.exec(authorization)?.[1];
  return !!presented && tokens.some((token) => timingSafeEqual(digest(token), digest(presented)));
}
