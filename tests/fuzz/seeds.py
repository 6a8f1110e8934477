"""The first inputs of each target, in the forms that targets.cpp describes."""

import json
import re
import shutil
import zipfile
from pathlib import Path

from harness import ROOT, Process, free_port, http, is_listening, run
from harness.transit import feed, stop, update, write_gtfs

NOW = 1_800_000_000
PARTS = b"\n%%\n"
SHIPPED = ROOT / "shared/formats/mappings"
PATTERN = "*:{operator}:{line}:*"
TABLES = ["agency", "stops", "routes", "trips", "frequencies", "stop_times"]

NMEA = """$GNRMC,235959.5,A,5206.000,N,00506.000,W,10.0,90.0,010127,,,A*??
$GPGGA,235959.5,5206.000,N,00506.000,W,1,08,1,3.5,M,47.0,M,,*??
$GPVTG,90.0,T,,M,10.0,N,18.5,K,A*??
$GPGLL,5206.000,S,00506.000,E,000001,A,A*??
$GPZDA,000002,02,01,2027,00,00*??
"""
TPV = {"class": "TPV", "mode": 3, "time": "2027-01-01T10:00:00Z", "lat": 52.1, "lon": 5, "speed": 9}
CSV = {
    "twizy": "Date;Time;Speed;Soc;LAT;LON;ALT;Temperature;Mode\r\n"
    + '03/29/2021;10:00:01;"1,5";80;34,02;-6,8;40;20;D\r\n' * 3,
    "obd2-gnss-drive": "A title\n\ntime_s,lat,lon,speed_kmh,rpm,coolant_c,fuel_pct,gnss_speed_mps\n"
    + "1700000000.5,52.1,5.1,50,900,80,,13.9\n" * 3,
    "truck-fms-vss": "time\tsignal\tvalue\n1700000000\tVehicle.Speed\t50\n",
}
TFL = {
    "tfl-arrivals": {
        "lineId": "v",
        "naptanId": "S",
        "stationName": "Stop",
        "timestamp": "2027-01-01T10:00:00Z",
        "expectedArrival": "2027-01-01T10:01:00Z",
        "timeToStation": 60,
    },
    "tfl-status": {"id": "v", "name": "V", "lineStatuses": [{"statusSeverity": 3, "reason": "R"}]},
    "tfl-stops": {"naptanId": "S", "commonName": "Stop", "lat": 51.5, "lon": 0.1, "modes": ["bus"]},
}


def as_bytes(value):
    if isinstance(value, Path):
        return value.read_bytes()
    if isinstance(value, str):
        return value.encode()
    return value if isinstance(value, bytes) else json.dumps(value, separators=(",", ":")).encode()


def first_lines(text, count=8):
    return b"".join(as_bytes(text).splitlines(keepends=True)[:count])


def pruned(value):
    """JSON with its arrays cut short."""
    if isinstance(value, list):
        return [pruned(item) for item in value[:2]]
    if isinstance(value, dict):
        return {key: pruned(item) for key, item in value.items()}
    return value


def first_entities(message):
    """The whole fields at the start of a FeedMessage, all of which have a length."""
    end = 0
    while end < min(len(message), 600):
        low, high = message[end + 1 : end + 3]
        end += 2 + low if low < 128 else 3 + low - 128 + high * 128
    return message[:end]


class Seeds:
    """Writes `corpus/<target>/` and `<target>.setups` in a folder, and the files that they name."""

    def __init__(self, folder):
        self.folder = folder
        self.count = 0
        self.setups = {}
        for file in [*Path(__file__).parent.glob("seeds/*"), *ROOT.glob("tests/mappings/*")]:
            shutil.copy(file, folder)

    def add(self, target, *parts):
        self.count += 1
        (self.folder / f"corpus/{target}/seed-{self.count}").write_bytes(
            PARTS.join(map(as_bytes, parts))
        )

    def add_payload(self, target, setup, payload):
        self.setups.setdefault(target, set()).add(setup)
        (self.folder / f"{target}.setups").write_text("\n".join(sorted(self.setups[target])))
        self.add(target, f"{setup}\n".encode() + as_bytes(payload))

    def add_mapped(self, target, mapping, payload):
        shipped = mapping.parent == SHIPPED
        self.add_payload(target, mapping.stem if shipped else f"{target} {mapping.name}", payload)
        self.add("mapping", re.sub(r"(?m)^#.*\n", "", mapping.read_text()), payload)

    def add_fleet(self):
        fences = self.folder / "fences.json"
        for maker in ["ford", "toyota", "bmw"]:
            drive = ["--vehicles", 2, "--duration", "2s", "--maker", maker, "--fences", fences]
            lines = run("waybill-sim", "fleet", "--print", "--fast", *drive).stdout
            self.add_mapped("json", SHIPPED / f"{maker}.toml", lines)
            self.add_payload("json", maker, [json.loads(line) for line in lines.splitlines()])
        for mapping in SHIPPED.iterdir():
            self.add_mapped("json", mapping, {})
        self.add("geojson", fences)
        circle = {"type": "Point", "coordinates": [5.1, 52.1]}
        details = {"name": "A", "radius_m": 50, "speed_limit_kph": 30, "vehicles": "V*"}
        self.add("geojson", {"type": "Feature", "properties": details, "geometry": circle})
        ring = [[179, 0], [-179, 0], [-179, 2], [179, 0]]
        self.add("geojson", {"type": "MultiPolygon", "coordinates": [[ring, ring], [ring]]})

    def add_transit(self):
        port = free_port()
        options = ["--listen", f"127.0.0.1:{port}", "--lines", 1, "--faults", 0]
        with Process("waybill-sim", "transit", *options, log=self.folder / "sim.log") as sim:
            sim.wait_until(lambda: is_listening(port), "the simulator listens")
            (self.folder / "sim.zip").write_bytes(
                http("GET", f"http://127.0.0.1:{port}/gtfs.zip").body
            )
            for name in ["trip-updates", "vehicle-positions", "alerts"]:
                message = first_entities(http("GET", f"http://127.0.0.1:{port}/{name}.pb").body)
                for setup in ["gtfs-rt sim.zip", f"gtfs-rt {PATTERN}"]:
                    self.add_payload("gtfs-rt", setup, message)

        calls = ["T,A,1,08:00:00,08:00:00", "T,B,2,9:05:00,9:06:00", "T,B2,3,,", "F,A,1,25:00:00,"]
        small = write_gtfs(
            self.folder / "small.zip", calls, "Europe/Amsterdam", frequencies="trip_id\nF"
        )
        dated = {"start_date": "20270115", "start_time": "09:00:00"}
        message = feed(
            NOW,
            update("T", stop("B", 2, time=NOW + 400), stop("B2", 3, "departure", delay=5)),
            update("F", stop("A", 1, time=NOW + 9), trip=dated),
            update("T", trip=dated | {"schedule_relationship": "CANCELED"}),
        )
        self.add_payload("gtfs-rt", "gtfs-rt small.zip", message)
        for file in [small, self.folder / "sim.zip"]:
            self.add_schedule(file, message)
        for setup, record in TFL.items():
            self.add_payload("tfl", setup, [record])

    def add_schedule(self, file, message):
        with zipfile.ZipFile(file) as archive:
            tables = {Path(name).stem: archive.read(name) for name in archive.namelist()}
        self.add("gtfs", *(first_lines(tables.get(t, b""), 6).rstrip() for t in TABLES), message)

    def add_typed(self):
        dbc, mapping, log = (self.folder / f"bus.{kind}" for kind in ["dbc", "toml", "log"])
        for setup in ["", " sampled", " bus.dbc", " bus.dbc bus.toml", " bus.dbc bus.toml sampled"]:
            self.add_payload("candump", "candump" + setup, log)
        self.add("dbc", dbc, mapping, log)
        self.add("dbc", dbc, "", log)
        self.add_payload("nmea", "nmea", NMEA)
        self.add_payload("nmea", "gpsd", TPV)
        for name, text in CSV.items():
            self.add_mapped("csv", self.folder / f"{name}.toml", text)

    def add_samples(self, samples):
        makers = {"smartcar": "smartcar", "toyota": "toyota-connected", "bmw": "bmw-app"}
        for folder, name in makers.items():
            for file in sorted(samples.glob(f"oem/{folder}/*.json"))[:4]:
                self.add_mapped("json", SHIPPED / f"{name}.toml", json.loads(file.read_bytes()))
        for file in samples.glob("oem/ford-openxc/*.json"):
            self.add_mapped("json", SHIPPED / "openxc.toml", first_lines(file))
        for file in samples.glob("traces/envirocar/*.json"):
            track = pruned(json.loads(file.read_bytes()))
            self.add_mapped("json", self.folder / "envirocar.toml", track)
        for file in samples.glob("traces/twizy/*.csv"):
            self.add_payload("csv", "csv twizy.toml", first_lines(file, 4))
        for file in samples.glob("tfl/*.json"):
            setup = next(setup for setup in TFL if setup.startswith(f"tfl-{file.name[:4]}"))
            self.add_payload("tfl", setup, pruned(json.loads(file.read_bytes())))
        for file in samples.glob("nmea/gpsd/*"):
            text = re.sub(rb"\*\w\w", b"*??", file.read_bytes()[-900:])
            self.add_payload("nmea", "gpsd" if file.suffix == ".chk" else "nmea", text)
        for file in samples.glob("can/*/*.dbc"):
            log = first_lines(next(file.parent.glob("*.log")), 16)
            self.add("dbc", file.read_bytes()[:3000], "", log)
            self.add_payload("candump", "candump", log)
        for file in samples.glob("gtfs-rt/*/*.pb"):
            self.add_payload("gtfs-rt", f"gtfs-rt {PATTERN}", first_entities(file.read_bytes()))
        for file in samples.glob("gtfs-rt/*/gtfs.zip"):
            self.add_schedule(file, b"")
