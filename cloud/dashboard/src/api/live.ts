// The fleet as the live stream has it.
import { byName } from "../format";
import { Store } from "../store";
import type { Vehicle, VehicleEvent } from "./rows";
import { followStream } from "./stream";
import { extendTrails, forgetTrails } from "./trails";

const KEPT_EVENTS = 200;

interface Message {
  time: string;
  /** Whole in a snapshot. In a change, only the fields that differ. */
  vehicles: Vehicle[];
  events: VehicleEvent[];
  removed_vehicles?: string[];
  removed_events?: string[];
}

interface Live {
  status: "connecting" | "live" | "dropped";
  /** The server's clock at the last message, or zero before the first. Ages count from it. */
  time: number;
  /** In the order of their ids. */
  vehicles: Vehicle[];
  /** The newest first. */
  events: VehicleEvent[];
}

const NOTHING: Live = { status: "connecting", time: 0, vehicles: [], events: [] };
export const live = new Store(NOTHING);

function mergeVehicles(known: Vehicle[], { vehicles, removed_vehicles }: Message): Vehicle[] {
  if (!vehicles.length && !removed_vehicles?.length) return known;
  const changes = new Map(vehicles.map((change) => [change.vehicle_id, change]));
  const removed = new Set(removed_vehicles);
  const merged = known
    .filter(({ vehicle_id }) => !removed.has(vehicle_id))
    .map((vehicle) => {
      const change = changes.get(vehicle.vehicle_id);
      changes.delete(vehicle.vehicle_id);
      return change ? { ...vehicle, ...change } : vehicle;
    });
  if (!changes.size) return merged;
  return [...merged, ...changes.values()].sort((a, b) => byName(a.vehicle_id, b.vehicle_id));
}

function mergeEvents(known: VehicleEvent[], { events, removed_events = [] }: Message) {
  const replaced = new Set([...removed_events, ...events.map(({ id }) => id)]);
  if (!replaced.size) return known;
  return [...events, ...known.filter(({ id }) => !replaced.has(id))]
    .sort((a, b) => b.started_at.localeCompare(a.started_at) || b.id.localeCompare(a.id))
    .slice(0, KEPT_EVENTS);
}

function apply(event: string, data: string) {
  const message = JSON.parse(data) as Message;
  const known = event === "snapshot" ? NOTHING : live.get();
  const vehicles = mergeVehicles(known.vehicles, message);
  if (event === "snapshot") forgetTrails();
  if (vehicles !== known.vehicles) extendTrails(vehicles);
  const time = Date.parse(message.time);
  live.set({ status: "live", time, vehicles, events: mergeEvents(known.events, message) });
}

/** Keeps `live` current until the function that it returns is called. */
export function startLive() {
  const stop = new AbortController();
  const dropped = () => live.set({ ...live.get(), status: "dropped" });
  void followStream({ message: apply, dropped }, stop.signal);
  return () => {
    stop.abort();
    live.set(NOTHING);
  };
}
