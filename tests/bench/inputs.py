"""Made-up input in every format.

Each function gives `count` records. Where they hold `@`, `rounds` puts a digit, so that a long
input costs little to make and still has no record twice.
"""

import json
import random
from functools import reduce
from operator import xor

from harness.transit import feed, stop, update

EXTRAS = 500
START = 1_767_225_600


def rounds(block, count):
    return b"".join(block.replace(b"@", b"%d" % digit) for digit in range(count))


def lines(record, end="\n"):
    """Makes a function of a record's number into one of how many are wanted."""
    return lambda count: "".join(record(n) + end for n in range(count)).encode()


def time_of(n, zone="Z"):
    return f"202@-01-{n // 86400 + 1:02}T{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}{zone}"


def ford_record(vehicle, second):
    return (
        f'{{"vehicleId":"{vehicle}","timestamp":"{time_of(second)}",'
        f'"speedMph":{random.uniform(35, 45):.1f},"fuelLevelPct":{90 - second % 80}.5,'
        f'"engineTempF":{194 + second % 3},"latitude":{52 + random.random() / 100:.6f},'
        f'"longitude":{5 + random.random() / 100:.6f},"ignitionOn":true}}'
    )


ford = lines(lambda n: ford_record(f"FORD-{n % 100}", n // 100))
ford_one_each = lines(lambda n: ford_record(f"FORD-@-{n}", 0))
ford_one_vehicle = lines(lambda n: ford_record("FORD-1", n))
ford_duplicates = (ford_record("FORD-1", 0).replace("@", "0").encode() + b"\n").__mul__
ford_cut_short = lines(lambda n: ford_record("FORD-1", n)[:100])
ford_unclosed = lines(lambda n: ford_record("FORD-1", n)[:-1])
ford_untimed = lines(lambda n: ford_record("FORD-1", n).replace("-01-", "-13-"))
ford_unusable_value = lines(lambda n: ford_record("FORD-1", n).replace("true", '"maybe"'))
ford_as_python_writes = lines(lambda n: ford_record("FORD-1", n).replace("true", "NaN"))
ford_indented = lines(lambda n: ford_record("FORD-1", n).replace(',"', ',\n    "') + ",")
ford_one_line = lines(lambda n: ford_record("FORD-1", n), ",")
junk = lines(lambda n: f"line {n} of a file that holds no data at all")

toyota = lines(
    lambda n: (
        f'{{"vehicle_id":"T-{n % 100}","recorded_at_ms":17@{n:010},"velocity_kmh":{n % 130},'
        f'"fuel_ratio":0.555,"coolant_temp_c":90,"gps":{{"lat":52.{n:06},"lon":5.{n:06}}},'
        '"engine_on":true}'
    )
)
bmw = lines(
    lambda n: (
        f'{{"fahrzeug_id":"B-{n % 100}","zeitstempel":"{time_of(n, "+01:00")}",'
        f'"geschwindigkeit_kmh":{n % 130},"tankfuellung_prozent":55.5,"motortemperatur_c":90,'
        f'"position":{{"breite":52.{n:06},"laenge":5.{n:06}}},"zuendung":"AN"}}'
    )
)
OPENXC = "vehicle_speed", "engine_speed", "steering_wheel_angle", "fuel_level", "headlamp_status"
openxc = lines(lambda n: f'{{"name":"{OPENXC[n % 5]}","value":{n % 90},"timestamp":17@{n:07}.25}}')

CSV_MAPPING = """vehicle = "id"
time = { from = "time", zone = "Europe/Paris" }
[signals]
speed_kph = "speed"
latitude = "lat"
longitude = "lon"
"""
CSV_HEADER = b"id,time,speed,lat,lon\n"
csv = lines(lambda n: f"V-{n % 100},{time_of(n)},{n % 130}.5,52.{n:06},5.{n:06}")
csv_untimed = lines(lambda n: f"V-1,yesterday,{n % 130}.5,52.{n:06},5.{n:06}")
SPREADSHEET_HEADER = CSV_HEADER.replace(b",", b";")
spreadsheet = lines(
    lambda n: (
        f'"V-1";{n // 1440 % 28 + 1:02}.01.202@ {n // 60 % 24:02}:{n % 60:02};'
        f"{n % 130},5;52,{n:06};5,{n:06}"
    )
)

NAMES = [f"signal_{n}" for n in range(EXTRAS)]
EXTRAS_MAPPING = 'vehicle = "id"\ntime = "time"\n[extra]\n' + "".join(
    f'{name} = "{name}"\n' for name in NAMES
)
EXTRAS_HEADER = f"id,time,{','.join(NAMES)}\n".encode()
csv_extras = lines(
    lambda n: f"V-1,{time_of(n)}," + ",".join(f"{(n + k) % 97}.5" for k in range(EXTRAS))
)


def json_extras(names):
    return lines(
        lambda n: json.dumps(
            {"id": "V-1", "time": time_of(n)} | {name: n % 97 + 0.5 for name in names}
        )
    )


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


def fix(n):
    clock = f"{n // 3600 % 24:02}{n // 60 % 60:02}{n % 60:02}.00"
    position = f"5200.{n % 10000:04},N,00506.0000,E"
    return (
        sentence(f"GPGGA,{clock},{position},1,08,1.0,3.5,M,47.0,M,,")
        + "\n"
        + sentence(f"GPRMC,{clock},A,{position},{n % 60}.0,90.0,010126,,,A")
    )


nmea = lines(fix)
gpsd = lines(
    lambda n: (
        f'{{"class":"TPV","mode":3,"time":"{time_of(n)}","lat":52.{n:06},"lon":5.{n:06},'
        f'"speed":{n % 30}.5,"track":90.0,"altHAE":50.5}}'
    )
)
j1939 = lines(lambda n: f"(17@{n // 10:07}.{n % 10}00000) can0 18FEF100#FF00{n % 90:02X}FFFFFFFFFF")

tfl_arrivals = lines(
    lambda n: (
        f'{{"lineId":"{n % 40}","naptanId":"S-{n % 900}","vehicleId":"V-@-{n}","modeName":"bus",'
        f'"stationName":"Stop {n % 900}","timestamp":"{time_of(0)}","timeToStation":{n % 1800}}}'
    )
)
tfl_status = lines(
    lambda n: (
        f'{{"id":"L-@-{n}","name":"Line {n}","lineStatuses":'
        '[{"statusSeverity":10,"statusSeverityDescription":"Good Service"}]}'
    )
)
tfl_stops = lines(
    lambda n: f'{{"naptanId":"S-@-{n}","commonName":"Stop {n}","lat":51.{n:06},"lon":0.{n:06}}}'
)


def gtfs_realtime(count):
    """Messages that are joined are one message. No number here has the byte of `@`."""
    stops = [stop(f"S{k}", k + 2, delay=k) for k in range(10)]
    one = feed(START, update("T-@-######", *stops))
    return b"".join(one.replace(b"######", b"%06d" % n) for n in range(count))
