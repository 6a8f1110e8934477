"""The .deb files of `make package`, and Waybill installed away from its source."""

import os
import pwd
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright.sync_api import expect

from harness import ROOT, Process, Stack, ford_payload, run
from harness.browser import chromium

pytestmark = [pytest.mark.deployed, pytest.mark.timeout(3600)]

NATIVE = run("dpkg", "--print-architecture").stdout.strip() if shutil.which("dpkg") else "amd64"
PACKAGES = [("waybill", NATIVE), *[("waybill-edge", a) for a in (NATIVE, "arm64", "armhf")]]
IS_ROOT = os.geteuid() == 0


def deb(name, architecture=NATIVE):
    made = (ROOT / "build" / "packages").glob(f"{name}_*_{architecture}.deb")
    return max(made, key=os.path.getmtime)


@pytest.mark.parametrize(("name", "architecture"), PACKAGES)
def test_a_package_is_well_formed_and_names_its_libraries(name, architecture):
    package = deb(name, architecture)
    run("lintian", "--fail-on", "error,warning", package, timeout=900)
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    names = {entry.split()[0] for entry in depends.split(",")}
    assert {"libc6", "libssl3", "tzdata"} <= names
    assert ("librdkafka1" in names) == ("libpq5" in names) == (name == "waybill")
    assert run("dpkg-deb", "--info", package, "conffiles").stdout == f"/etc/{name}/environment\n"


def test_the_units_are_confined_and_the_man_pages_reach_every_option(tmp_path):
    for name in ("waybill", "waybill-edge"):
        run("dpkg-deb", "--extract", deb(name), tmp_path)
    for name in ("waybill", "waybill@", "waybill-edge"):
        unit = tmp_path / f"lib/systemd/system/{name}.service"
        # At most 2.5 on its scale, where a unit without confinement has 9.6.
        run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)

    for program, *command in ["waybill", "gateway", "add"], ["waybill-edge", "normalize"]:
        page = run("man", "--local-file", tmp_path / f"usr/share/man/man1/{program}.1.gz").stdout
        options = set(re.findall(r"--\w+", run(program, *command, "--help").stdout))
        assert options and options <= set(re.findall(r"--\w+", page))


class Installed(Stack):
    """`waybill up` from another installation, never as root. `enter` comes before the command."""

    def __init__(self, folder, program, enter=()):
        super().__init__(folder)
        self.command = [program, "up", "--dir", folder, "--ports", "auto"]
        if IS_ROOT:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            account = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
            self.command = [*enter, "setpriv", *account, "--pdeathsig", "KILL", *self.command]

    def launch(self):
        return Process(*self.command, log=self.folder / "up.log", cwd="/")


@pytest.fixture
def public_folder():
    with TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def assert_runs_the_main_job(stack, gateway, agent):
    van = gateway(stack=stack, start=False)
    van.program = agent
    van.start().post("ford", ford_payload("FORD-001", speedMph=62, latitude=52.1, longitude=5.1))
    assert stack.readings("FORD-001", 1)[0]["speed_kph"] == 99.78
    assert all(Path(f"/proc/{pid}").stat().st_uid != 0 for pid in stack.pids().values())
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{stack.url}/#token={stack.token}")
        expect(page.get_by_text("FORD-001").first).to_be_visible(timeout=90_000)


@pytest.mark.skipif(not IS_ROOT, reason="needs root, for a chroot")
def test_the_packages_run_the_main_job_on_a_bare_debian(public_folder, gateway, tmp_path_factory):
    root, data = public_folder / "root", public_folder / "data"
    recommended = run("dpkg-deb", "--field", deb("waybill"), "Recommends").stdout.split(",")
    packages = [entry.split()[0] for entry in recommended if "waybill" not in entry]
    packages += [deb("waybill"), deb("waybill-edge"), "systemd"]
    bootstrap = [
        "mmdebstrap",
        "--variant=apt",
        "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount",
    ]
    run(*bootstrap, *(f"--include={p}" for p in packages), "bookworm", root, timeout=1800)
    units = ["waybill.service", "waybill@load.service", "waybill-edge.service"]
    assert run("chroot", root, "systemd-analyze", "verify", "--man=no", *units).stderr == ""

    def enter(shared):
        """In a mount namespace of its own, where only `shared` is as it is outside."""
        mounts = 'for at in /proc /dev "$1"; do mount --rbind --mkdir "$at" "$0$at"; done'
        return [
            "unshare",
            "--mount",
            "sh",
            "-ec",
            f'{mounts}; shift; exec chroot "$0" "$@"',
            root,
            shared,
        ]

    data.mkdir()
    with Installed(data, "/usr/bin/waybill", enter(data)) as stack:
        assert_runs_the_main_job(
            stack, gateway, [*enter(tmp_path_factory.getbasetemp()), "/usr/bin/waybill-edge"]
        )


def test_an_installation_from_a_clone_outlives_the_clone(public_folder, gateway, monkeypatch):
    clone, prefix, data = (public_folder / name for name in ("clone", "prefix", "data"))
    run("git", "clone", f"file://{ROOT}", clone)
    run("make", "--directory", clone, "install", f"PREFIX={prefix}", timeout=3000)
    shutil.rmtree(clone)
    monkeypatch.setattr("harness.programs.BIN", prefix / "bin")
    with Installed(data, prefix / "bin" / "waybill") as stack:
        assert_runs_the_main_job(stack, gateway, [prefix / "bin" / "waybill-edge"])
