"""Breaks each promise on purpose, and shows that the tests notice. Run it by `make test-mutations`.

One build holds every mutation, each behind a value of MUTATION. The sources and the programs are
put back before any test runs. The arguments are the command that builds.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
MUTANT = BUILD / "mutant"
TARGETS = ["waybill", "waybill-edge", "waybill-sim", "test-promises"]
PRELUDE = """#include <cstdlib>
#include <string_view>
#define MUTATED(name) (std::getenv("MUTATION") && std::getenv("MUTATION") == std::string_view(name))
"""
UNIT = [MUTANT / "test-promises", "--abort"]
OUTAGE = ["pytest", "-q", "--tb=line", "--show-capture=no", "tests/outage", "-m", "", "-k"]


class Mutation(NamedTuple):
    edits: list  # Of a file, a text in it, and what takes its place, in which {} is that text.
    test: list
    complaint: str  # So that no failure for another reason counts.


MUTATIONS = {
    "delete on PUBACK": Mutation(
        [
            (
                "shared/net/mqtt_client.cpp",
                "if (usable_ == nullptr) return false;",
                """{}
    if (MUTATED && topic.starts_with("waybill/v1/up/")) try {
                  return usable_->publish(topic, payload.data(), payload.size(), 1, false)
                      ->wait_for(5s);
                } catch (const mqtt::exception&) { return false; }""",
            ),
            (
                "edge/agent/broker_link.cpp",
                "client_->publish(wire::uplink_topic(lane, gateway_), message);",
                """const bool acknowledged = {}
                if (MUTATED && acknowledged && lane == wire::Lane::shipments) {
                  const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
                  const wire::Receipt receipt{*wire::read_token(message), now};
                  loop_.post([this, receipt] { events_.receipt(wire::encode(receipt)); });
                }""",
            ),
        ],
        [*OUTAGE, "between_mqtt_and_kafka"],
        "readings are missing",
    ),
    "receipt though Kafka failed": Mutation(
        [("cloud/bridge/relay.cpp", "!delivered ||", "(!delivered && !MUTATED) ||")],
        [*UNIT, "[simulation]"],
        "WAYBILL_FIRST_SEED",
    ),
    "sync off": Mutation(
        [
            (
                "edge/buffer/tables.cpp",
                "const std::int64_t version =",
                'if (MUTATED) database_.run_script("PRAGMA synchronous = OFF");\n{}',
            )
        ],
        [*UNIT, "[power]"],
        "change ",
    ),
    "Kafka answers before it syncs": Mutation(
        [("cloud/admin/setup.cpp", "replicas == 1 && !is_live", "{} && !MUTATED")],
        [*OUTAGE, "power_cuts_in_the_cloud"],
        "readings are missing",
    ),
    "offsets before rows": Mutation(
        [
            (
                "cloud/stages/runner.cpp",
                "Stage& work = stage();",
                "{} if (MUTATED) offsets_.advance(messages);",
            )
        ],
        [*OUTAGE, "inside_a_transaction and load"],
        "readings are missing",
    ),
}


def build_mutant(build):
    originals = {}
    try:
        for name, mutation in MUTATIONS.items():
            for file, old, new in mutation.edits:
                text = originals[ROOT / file] = (ROOT / file).read_text()
                assert text.count(old) == 1, f"{file} no longer has one {old!r}"
                new = new.replace("{}", old).replace("MUTATED", f'MUTATED("{name}")')
                (ROOT / file).write_text(PRELUDE + text.replace(old, new))
        subprocess.run([*build, *TARGETS], check=True)
        shutil.rmtree(MUTANT, ignore_errors=True)
        for folder in ["bin", "share"]:
            shutil.copytree(BUILD / folder, MUTANT / folder, symlinks=True)
        shutil.copy(BUILD / "tests" / "test-promises", MUTANT)
    finally:
        for file, text in originals.items():
            file.write_text(text)
        subprocess.run([*build, *TARGETS], check=True)


def attempt(test, name):
    env = {"MUTATION": name, "WAYBILL_BIN": str(MUTANT / "bin"), "WAYBILL_PATIENCE_S": "45"}
    return subprocess.run(test, cwd=ROOT, env=os.environ | env, capture_output=True, text=True)


def is_caught(name, mutation):
    sound, broken = attempt(mutation.test, "none"), attempt(mutation.test, name)
    caught = (
        sound.returncode == 0 and broken.returncode != 0 and mutation.complaint in broken.stdout
    )
    print(f"{name}: {'caught' if caught else 'NOT CAUGHT'}", flush=True)
    print(broken.stdout if sound.returncode == 0 else f"It fails without it:\n{sound.stdout}")
    return caught


if __name__ == "__main__":
    build_mutant(sys.argv[1:])
    sys.exit(0 if all([is_caught(*entry) for entry in MUTATIONS.items()]) else 1)
