import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { Database } from "./database";
import { respond, type Service } from "./http";
import { limits } from "./limits";
import { generateSchema } from "./schema";
import { readSettings, type Settings } from "./settings";
import { serveWebSockets } from "./websocket";

function createServer({ certificate, key }: Settings): http.Server {
  const options = {
    headersTimeout: limits.requestMs,
    requestTimeout: limits.requestMs,
    connectionsCheckingInterval: 500,
  };
  if (!certificate) return http.createServer(options);
  const tls = { cert: readFileSync(certificate), key: readFileSync(key) };
  return https.createServer({ ...options, ...tls, handshakeTimeout: limits.requestMs });
}

async function main(): Promise<void> {
  // It only reads, so there is nothing to finish.
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => process.exit(0));

  const settings = readSettings();
  const queries = new Database(4, settings.role);
  const service: Service = {
    settings,
    schema: await generateSchema(queries.pool, settings.views),
    queries,
    subscriptions: new Database(2, settings.role),
  };

  const server = createServer(settings);
  server.maxConnections = limits.connections;
  server.on("request", (request, response) => void respond(service, request, response));
  await once(server.listen(settings.port, settings.host), "listening");
  serveWebSockets(service, server);
  const scheme = settings.certificate ? "https" : "http";
  const host = settings.host.includes(":") ? `[${settings.host}]` : settings.host;
  console.error(`graphql: listening on ${scheme}://${host}:${settings.port}/graphql`);
}

main().catch((error: unknown) => {
  console.error(`graphql: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
});
