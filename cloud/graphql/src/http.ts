import type { IncomingMessage, ServerResponse } from "node:http";
import { getOperationAST, type GraphQLSchema } from "graphql";
import { register } from "prom-client";
import type { Database } from "./database";
import { limits, Refusal } from "./limits";
import * as metrics from "./metrics";
import { asResult, explain, prepare, run } from "./operations";
import { isAuthorized, type Settings } from "./settings";

export interface Service {
  settings: Settings;
  schema: GraphQLSchema;
  queries: Database;
  /** Apart, so that subscriptions never keep a query waiting. */
  subscriptions: Database;
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const tooLarge = new Refusal(413, `the request is over ${limits.requestBytes >> 10} KiB`);
  if (Number(request.headers["content-length"]) > limits.requestBytes) throw tooLarge;
  let body = Buffer.alloc(0);
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      body = Buffer.concat([body, chunk as Buffer]);
      if (body.length > limits.requestBytes) throw tooLarge;
    }
    return JSON.parse(body.toString());
  } catch (error) {
    throw error === tooLarge ? tooLarge : new Refusal(400, "the request is not JSON");
  }
}

async function answerQuery(service: Service, request: IncomingMessage): Promise<unknown> {
  if (!isAuthorized(service.settings, request.headers.authorization)) {
    throw new Refusal(401, "send the API's token as Authorization: Bearer TOKEN");
  }
  if (request.method !== "POST") throw new Refusal(405, "POST the query as JSON");
  const operation = prepare(service.schema, await readJson(request));
  if (getOperationAST(operation.document, operation.operationName)?.operation !== "query") {
    throw new Refusal(400, "a subscription needs a WebSocket");
  }
  const result = await run(service.queries, operation);
  metrics.requests.inc({ outcome: "accepted" });
  return result;
}

export async function respond(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const send = (status: number, body: unknown, type?: string) => {
    response.writeHead(status, {
      "Content-Type": type ?? "application/json",
      "Cache-Control": "no-store",
      "X-Content-Type-Options": "nosniff",
      ...(status === 401 && { "WWW-Authenticate": "Bearer" }),
      ...(status === 405 && { Allow: "POST" }),
    });
    response.end(type ? body : JSON.stringify(body));
  };

  try {
    switch (request.url?.split("?")[0]) {
      case "/graphql":
        return send(200, await answerQuery(service, request));
      case "/metrics":
        return send(200, await register.metrics(), register.contentType);
      case "/healthz":
        return send(200, await service.queries.read(() => "ok\n"), "text/plain");
      default:
        throw new Refusal(404, "there are /graphql, /healthz and /metrics");
    }
  } catch (error) {
    const refusal = explain(error);
    request.resume();
    send(refusal.status, asResult(refusal));
  }
}
