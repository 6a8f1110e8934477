import type { Server } from "node:http";
import { GraphQLError } from "graphql";
import { useServer } from "graphql-ws/lib/use/ws";
import { WebSocketServer } from "ws";
import type { Service } from "./http";
import { limits } from "./limits";
import * as metrics from "./metrics";
import { asResult, explain, follow, prepare, run } from "./operations";
import { isAuthorized } from "./settings";

/** Serves the protocol `graphql-transport-ws`. */
export function serveWebSockets(service: Service, server: Server): void {
  useServer(
    {
      connectionInitWaitTimeout: limits.requestMs,
      // A browser cannot set a header on a WebSocket, so the token may come in the first message.
      onConnect({ connectionParams: given, extra }) {
        const isKnown = [
          extra.request.headers.authorization,
          given?.Authorization,
          given?.authorization,
        ].some((authorization) => isAuthorized(service.settings, authorization));
        if (!isKnown) metrics.requests.inc({ outcome: "unauthorized" });
        return isKnown;
      },
      onSubscribe(_context, { payload }) {
        try {
          return prepare(service.schema, payload);
        } catch (error) {
          return [new GraphQLError(explain(error).message)];
        }
      },
      async execute(operation) {
        try {
          const result = await run(service.queries, operation);
          metrics.requests.inc({ outcome: "accepted" });
          return result;
        } catch (error) {
          return asResult(explain(error));
        }
      },
      subscribe: (operation) => follow(service.subscriptions, operation),
      // One subscription waits for its client, but many at once could outrun it.
      onNext({ extra: { socket } }) {
        if (socket.bufferedAmount > limits.resultBytes) socket.terminate();
      },
    },
    new WebSocketServer({ server, path: "/graphql", maxPayload: limits.requestBytes }),
  );
}
