"""What the transit feed really said, boiled down to counts and sums as it goes by."""

from collections import defaultdict

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedMessage, TripDescriptor

WINDOW_S = 300


class TransitTally:
    """Reads the feed with Google's parser. It leaves out the operator that states no delays."""

    def __init__(self):
        self.entities = 0
        self.broken = 0
        self.positions = {}  # How many there were at each time.
        self.windows = {}  # The count, sum and maximum of each window's lines.
        self._open = defaultdict(dict)

    def add(self, body):
        try:
            feed = FeedMessage.FromString(body)
        except DecodeError:
            self.broken += 1
            return
        now = feed.header.timestamp
        self.entities += len(feed.entity)
        if feed.entity[0].HasField("vehicle"):
            self.positions[now] = len(feed.entity)
            return
        window = self._open[now - now % WINDOW_S]
        for entity in feed.entity:
            self._measure(window, entity.trip_update, now)
        self._close(before=now - 4 * WINDOW_S)

    @staticmethod
    def _measure(window, update, now):
        if update.trip.schedule_relationship == TripDescriptor.CANCELED:
            return
        for stop in update.stop_time_update:
            event = stop.departure if stop.stop_sequence == 1 else stop.arrival
            if event.time >= now:
                break
        is_waiting = stop.stop_sequence == 1 and event.time - event.delay > now
        if event.HasField("delay") and -60 <= event.time - now <= 900 and not is_waiting:
            key = (update.trip.route_id, update.trip.trip_id, stop.stop_id)
            window[key] = max(window.get(key, ()), (now, event.delay))

    def _close(self, before):
        for start in [start for start in self._open if start < before]:
            lines = defaultdict(list)
            for (line, _, _), (_, delay) in self._open.pop(start).items():
                lines[line].append(delay)
            for line, delays in lines.items():
                self.windows[f"{start} {line}"] = [len(delays), sum(delays), max(delays)]

    def result(self):
        self._close(before=float("inf"))
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}
