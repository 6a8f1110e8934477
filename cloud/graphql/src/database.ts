import pg from "pg";
import { limits, Refusal } from "./limits";
import type { Context } from "./schema";

const queryCanceled = "57014";
const tooSlow = () => new Refusal(503, `the query took over ${limits.queryMs / 1000} s: narrow it`);

/** pg reads the other PG* variables itself. */
function tlsOptions(): string {
  const options = new URLSearchParams({ uselibpqcompat: "true" });
  for (const name of ["sslmode", "sslrootcert", "sslcert", "sslkey"]) {
    const value = process.env[`PG${name.toUpperCase()}`];
    if (value) options.set(name, value);
  }
  return `postgresql:///?${options.toString()}`;
}

/** A few connections, on which nothing can be written and nothing can run for long. */
export class Database {
  readonly pool: pg.Pool;
  private readonly begin: string;

  constructor(connections: number, role: string | undefined) {
    this.pool = new pg.Pool({
      connectionString: tlsOptions(),
      application_name: "waybill graphql",
      max: connections,
      connectionTimeoutMillis: limits.queryMs,
      keepAlive: true,
    });
    // A broken connection fails its query, if it has one, and the pool replaces it.
    this.pool.on("error", () => {});
    this.pool.on("connect", (client) => client.on("error", () => {}));
    this.begin = [
      "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
      `SET LOCAL statement_timeout = ${limits.queryMs}`,
      "SET LOCAL timezone = 'UTC'",
      "SET LOCAL jit = off",
      ...(role ? [`SET LOCAL ROLE ${pg.escapeIdentifier(role)}`] : []),
    ].join("; ");
  }

  /** Runs `work` on one snapshot. Throws Refusal if the database is away or a limit is passed. */
  async read<T>(work: (client: Context["pgClient"]) => T | Promise<T>): Promise<T> {
    const client = await this.connect();
    const socket = client.connection.stream;
    let refusal: Refusal | undefined;
    const abandon = (reason: Refusal) => {
      refusal ??= reason;
      socket.destroy();
    };
    const deadline = setTimeout(() => abandon(tooSlow()), limits.queryMs);
    let bytes = 0;
    const count = (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= limits.resultBytes) return;
      abandon(new Refusal(400, `the result is over ${limits.resultBytes >> 20} MiB: ask for less`));
    };
    socket.on("data", count);

    // Fields resolve side by side, but a connection takes one statement at a time.
    let previous: Promise<unknown> = Promise.resolve();
    const query = (text: string, values?: unknown[]) => {
      const answer = previous.then(() => client.query(text, values));
      previous = answer.catch((error: unknown) => {
        if (error instanceof pg.DatabaseError && error.code === queryCanceled) abandon(tooSlow());
      });
      return answer;
    };

    try {
      await query(this.begin);
      const result = await work({ query });
      await query("ROLLBACK");
      if (!refusal) return result;
    } catch (error) {
      refusal ??= unavailable(error);
    } finally {
      clearTimeout(deadline);
      socket.off("data", count);
      client.release(refusal);
    }
    throw refusal;
  }

  private async connect(): Promise<pg.PoolClient> {
    if (this.pool.waitingCount >= limits.waitingQueries) {
      throw new Refusal(503, "too many queries are waiting: try again");
    }
    return this.pool.connect().catch((error: unknown) => {
      throw unavailable(error);
    });
  }
}

let quietUntil = 0;

function unavailable(cause: unknown): Refusal {
  // Every subscription meets the same failure each second.
  if (performance.now() >= quietUntil) {
    console.error(`graphql: Postgres: ${String(cause)}`);
    quietUntil = performance.now() + 10_000;
  }
  return new Refusal(503, "the database is busy or away: try again");
}
