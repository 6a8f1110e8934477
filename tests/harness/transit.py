"""Transit feeds for tests, and the rules of delays and windows, written apart from Waybill's."""

import math
import zipfile
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from confluent_kafka import Consumer, Producer, TopicPartition
from google.protobuf.json_format import ParseDict
from google.transit import gtfs_realtime_pb2 as rt

from harness.network import free_port, http, is_listening
from harness.programs import Process
from harness.waiting import wait_until

TOPIC = "waybill.transit"
NO_PREDICTION = (rt.TripUpdate.StopTimeUpdate.SKIPPED, rt.TripUpdate.StopTimeUpdate.NO_DATA)


def unix(text):
    return int(datetime.fromisoformat(text).timestamp())


def feed(timestamp, *entities):
    """A GTFS-Realtime message. Each entity is a dict of its fields; the id may be left out."""
    message = {
        "header": {"gtfs_realtime_version": "2.0", "timestamp": timestamp},
        "entity": [{"id": f"e{i}"} | entity for i, entity in enumerate(entities)],
    }
    return ParseDict(message, rt.FeedMessage()).SerializeToString()


def update(trip_id, *stops, trip=None, **fields):
    trip = {"trip_id": trip_id} | (trip or {})
    return {"trip_update": {"trip": trip, "stop_time_update": list(stops)} | fields}


def stop(stop_id, sequence=5, event="arrival", **fields):
    return {"stop_id": stop_id, "stop_sequence": sequence, event: fields}


def write_gtfs(file, stop_times, zone="UTC", **tables):
    """A static GTFS. `stop_times` has lines of trip, stop, sequence, arrival and departure."""
    trips = sorted({line.split(",")[0] for line in stop_times})
    usual = {
        "agency": f"agency_id,agency_name,agency_timezone\nOP,The Operator,{zone}",
        "routes": "route_id,agency_id,route_short_name,route_type\nR,OP,7,3",
        "stops": "stop_id,stop_name,stop_lat,stop_lon,parent_station\nHUB,Centraal,52.09,5.11,\n"
        'A,First,52.1,5.1,\nB,"Centraal, 1",52.0901,5.1101,HUB\nB2,Centraal 2,52.09,5.11,HUB',
        "trips": "\n".join(["route_id,trip_id", *(f"R,{trip}" for trip in trips)]),
        "stop_times": "\n".join(
            ["trip_id,stop_id,stop_sequence,arrival_time,departure_time", *stop_times]
        ),
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in (usual | tables).items():
            if text is not None:
                archive.writestr(f"{name}.txt", text)
    return file


class Measurement(NamedTuple):
    key: tuple  # Trip, service date, start time and stop.
    measured_at: int
    delay_s: int | None
    cancelled: bool
    line: str
    entity_id: str


def next_stop(trip_update, now):
    first = last_timed = None
    for candidate in trip_update.stop_time_update:
        if candidate.schedule_relationship in NO_PREDICTION:
            continue
        event = candidate.arrival
        time = event.time
        if not time and not event.HasField("delay"):
            event = candidate.departure
            time = event.time
        if time >= now:
            return candidate, event
        if time:
            last_timed = candidate, event
        first = first or (candidate, event)
    return last_timed or first or (None, None)


def measurements(payload):
    """What a snapshot gives without a schedule."""
    message = rt.FeedMessage.FromString(payload)
    found = []
    for entity in message.entity:
        trip_update = entity.trip_update
        trip = trip_update.trip
        now = trip_update.timestamp or message.header.timestamp
        cancelled = trip.schedule_relationship == rt.TripDescriptor.CANCELED
        stop_id, delay = "", None
        if not cancelled:
            chosen, event = next_stop(trip_update, now)
            if chosen is None or event.time and not -60 <= event.time - now <= 900:
                continue
            is_origin = chosen.HasField("stop_sequence") and chosen.stop_sequence <= 1
            if is_origin and event.time - event.delay > now:
                continue
            stop_id, delay = chosen.stop_id, event.delay if event.HasField("delay") else None
        key = (trip.trip_id, trip.start_date, trip.start_time, stop_id)
        found.append(Measurement(key, now, delay, cancelled, trip.route_id, entity.id))
    return found


def summary(values):
    """The count, mean, nearest-rank P90 and maximum."""
    values = sorted(values)
    if not values:
        return 0, None, None, None
    rank = math.ceil(len(values) * 9 / 10)
    return len(values), sum(values) / len(values), values[rank - 1], values[-1]


def window_of(seconds):
    return datetime.fromtimestamp(seconds // 300 * 300, UTC)


def expected_windows(source, found, dimensions_of):
    """As `stored_windows` gives them, for measurements that all came late and were let in."""
    winners = {}
    for one in sorted(found, key=lambda m: (m.measured_at, m.delay_s or 0)):
        winners[window_of(one.measured_at), one.key] = one
    groups = defaultdict(list)
    for (window, key), one in winners.items():
        for name, value in (dimensions_of(one) | {"station": key[3], "network": source}).items():
            if value:
                groups[window, name, value].append(one)
    expected = {}
    for key, members in groups.items():
        measured = [m.delay_s for m in members if not m.cancelled]
        counts = len(measured), len(members) - len(measured), measured.count(None)
        expected[key] = summary(d for d in measured if d is not None) + counts
    return expected


def stored_windows(stack, source):
    rows = stack.sql(
        "SELECT window_start, dimension, dimension_id, count, mean_s, p90_s, max_s, late_count,"
        " cancelled_count, unknown_count FROM api.delay_windows WHERE source = %s",
        [source],
    )
    return {values[:3]: values[3:] for values in (tuple(row.values()) for row in rows)}


def wait_until_windowed(stack, gateway=None):
    """Waits until all that the gateway has accepted, or that Kafka has, has passed the stage."""
    if gateway:
        wait_until(lambda: gateway.status()["backlog"]["records"] == 0)
        sent = gateway.status()["buffer"]["delivered"]
        unpacked = "SELECT delivered FROM api.gateways WHERE gateway_id = %s"
        wait_until(lambda: stack.value(unpacked, [gateway.name]) >= sent)

    consumer = Consumer({"bootstrap.servers": stack.kafka, "group.id": "tests"})
    ends = {
        number: consumer.get_watermark_offsets(TopicPartition(TOPIC, number), 60)[1]
        for number in consumer.list_topics(TOPIC, 60).topics[TOPIC].partitions
    }
    consumer.close()
    read = "SELECT next_offset FROM api.stage_lag WHERE stage = 'window' AND partition = %s"
    wait_until(lambda: all((stack.value(read, [p]) or 0) >= end for p, end in ends.items()))


def publish(stack, messages):
    """Writes to waybill.transit as unpack would: a source, a value and Unix seconds of receipt."""
    producer = Producer({"bootstrap.servers": stack.kafka, "message.max.bytes": 16 << 20})
    for source, value, received_at in messages:
        headers = {"gateway": "test", "received_at": str(int(received_at * 1000))}
        producer.produce(TOPIC, value, source, headers=headers)
    assert producer.flush(60) == 0


class SimulatedFeed(Process):
    """`waybill-sim transit`, ready to answer at `url`."""

    def __init__(self, *args, log):
        port = free_port()
        super().__init__("waybill-sim", "transit", "--listen", port, *args, log=log)
        self.url = f"http://127.0.0.1:{port}"
        self.wait_until(partial(is_listening, port), "the simulated feed")

    def get(self, path, at=None):
        query = f"?at={datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}" if at else ""
        response = http("GET", self.url + path + query, timeout=300)
        assert response.status == 200, response.text
        return response.body
