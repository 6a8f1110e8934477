"""Power cuts under the real programs, on a real file system."""

import os
import random

import pytest

from outage.disk import power_cut
from outage.trial import buffer_in

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

CUTS = int(os.environ.get("WAYBILL_CUTS", "3"))


def test_power_cuts_at_the_edge(small_disk, start_trial):
    card = small_disk(16)
    trial = start_trial(extra=buffer_in(card))
    for profile in ["good", "dead"] * CUTS:
        trial.link.set(profile)
        trial.feed_for(random.uniform(0, 2))
        with power_cut(card):
            trial.gateway.kill()
        trial.gateway.start()
    trial.link.set("good")
    trial.recovers()


def test_power_cuts_in_the_cloud(small_disk, private_stack, start_trial):
    disk = small_disk(500)
    stack = private_stack(folder=disk / "cloud", config='[archive]\ninterval = "1s"')
    trial = start_trial(on=stack)
    for _ in range(CUTS):
        trial.flows()
        trial.feed_for(random.uniform(0, 3))
        with power_cut(disk):
            stack.process.kill()
        stack.start()
    trial.recovers()
    trial.is_archived()
    stack.waybill("audit")
