import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  execute,
  type ExecutionArgs,
  type ExecutionResult,
  getOperationAST,
  GraphQLError,
  type GraphQLSchema,
  parse,
  validate,
} from "graphql";
import type { Database } from "./database";
import { checkNesting, checkSize, limits, Refusal } from "./limits";
import * as metrics from "./metrics";
import type { Context } from "./schema";

const shortestPauseMs = 1_000;
/** So that a costly subscription has a connection for a fifth of the time at most. */
const pausePerWork = 4;

/** A request that is within the limits and valid. Throws Refusal for any other. */
export function prepare(schema: GraphQLSchema, request: unknown): ExecutionArgs {
  const { query, variables, operationName } = (request ?? {}) as Record<string, unknown>;
  const isWellFormed =
    typeof query === "string" &&
    typeof (variables ?? {}) === "object" &&
    typeof (operationName ?? "") === "string";
  if (!isWellFormed) {
    throw new Refusal(400, 'send one JSON object, with "query" as text and "variables" an object');
  }
  checkNesting(variables);
  try {
    const document = parse(query);
    checkSize(document);
    const [invalid] = validate(schema, document);
    if (invalid) throw invalid;
    const name = (operationName as string | null) || undefined;
    const kind = getOperationAST(document, name)?.operation;
    if (!kind) throw new Refusal(400, '"operationName" must name one operation of the query');
    if (kind === "mutation") throw new Refusal(400, "GraphQL only reads: there are no mutations");
    const variableValues = variables as ExecutionArgs["variableValues"];
    return { schema, document, operationName: name, variableValues };
  } catch (error) {
    if (error instanceof RangeError) throw new Refusal(400, "the query is nested too deeply");
    if (!(error instanceof GraphQLError)) throw error;
    const place = error.locations?.[0];
    throw new Refusal(400, (place ? `${place.line}:${place.column}: ` : "") + error.message);
  }
}

export function run(database: Database, operation: ExecutionArgs): Promise<ExecutionResult> {
  return database.read((pgClient) => {
    const contextValue: Context = { pgClient, rowsLeft: limits.rows };
    return execute({ ...operation, contextValue });
  });
}

/** Says why a request got no data, and counts it. */
export function explain(error: unknown): Refusal {
  if (!(error instanceof Refusal)) console.error("graphql:", error);
  const refusal = error instanceof Refusal ? error : new Refusal(500, "internal error");
  metrics.requests.inc({ outcome: refusal.status === 401 ? "unauthorized" : "refused" });
  return refusal;
}

export const asResult = ({ message }: Refusal): ExecutionResult => ({
  errors: [new GraphQLError(message)],
});

let subscriptions = 0;

/**
 * A live query: its result now, and again whenever that differs. Asking again, unlike triggers or
 * logical decoding, costs writers nothing, and sees a vehicle turn stale though no row changed.
 */
export function follow(
  database: Database,
  operation: ExecutionArgs,
): AsyncGenerator<ExecutionResult> {
  const ended = new AbortController();

  async function* results(): AsyncGenerator<ExecutionResult> {
    if (subscriptions >= limits.subscriptions) {
      const full = `there are ${limits.subscriptions} subscriptions already`;
      yield asResult(explain(new Refusal(503, full)));
      return;
    }
    metrics.requests.inc({ outcome: "accepted" });
    metrics.subscriptions.set(++subscriptions);
    try {
      let sent: string | undefined;
      while (!ended.signal.aborted) {
        const began = performance.now();
        let isPassing = false;
        const result = await run(database, operation).catch((error: Refusal) => {
          isPassing = error.status === 503;
          return asResult(error);
        });
        const digest = createHash("sha1").update(JSON.stringify(result)).digest("hex");
        const pauseMs = Math.max(shortestPauseMs, pausePerWork * (performance.now() - began));
        if (digest !== sent) yield result;
        if (result.errors && !isPassing) return;
        sent = digest;
        await sleep(pauseMs, undefined, { signal: ended.signal }).catch(() => {});
      }
    } finally {
      metrics.subscriptions.set(--subscriptions);
    }
  }

  // A generator only notices `return` at its next yield, which may never come.
  const generator = results();
  const finish = generator.return.bind(generator);
  generator.return = (value) => {
    ended.abort();
    return finish(value);
  };
  return generator;
}
