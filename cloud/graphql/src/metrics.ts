import { Counter, Gauge } from "prom-client";

export const requests = new Counter({
  name: "waybill_graphql_requests_total",
  help: "Queries and new subscriptions, by outcome",
  labelNames: ["outcome"],
});
for (const outcome of ["accepted", "unauthorized", "refused"]) requests.inc({ outcome }, 0);

export const subscriptions = new Gauge({
  name: "waybill_graphql_subscriptions",
  help: "Subscriptions that are open",
});
