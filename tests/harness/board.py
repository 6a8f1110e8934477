import base64
import shutil
import socket

from harness.programs import Process, run

RELAY = "10.0.2.100"


class Board:
    """Debian on an emulated arm64 computer. It can reach one port of our loopback, and no more."""

    def __init__(self, image, folder, port, files):
        """`image` is from make-gateway-image.sh. The `files` are put in the disk's root."""
        self.image, self.folder, self.port = image, folder, port
        self.log_file = folder / "console.log"
        self.process = self._shell = None
        run("cp", "--sparse=always", image / "disk", folder / "disk")
        debugfs = shutil.which("debugfs") or "/usr/sbin/debugfs"
        for file in files:
            run(
                debugfs,
                "-w",
                "-R",
                f"write {file.name} {file.name}",
                folder / "disk",
                cwd=file.parent,
            )

    def boot(self, in_1970=False):
        """With its network down."""
        arguments = "console=ttyAMA0 quiet systemd.unit=multi-user.target"
        arguments += " systemd.getty_auto=0 systemd.mask=getty.target"
        if in_1970:
            # Left alone, systemd would move the clock on to the day of its own release.
            arguments += " systemd.clock_usec=60000000"
        relay = f"guestfwd=tcp:{RELAY}:{self.port}-cmd:nc 127.0.0.1 {self.port}"
        with socket.create_server(("127.0.0.1", 0)) as server:
            options = [
                ("-machine", "virt", "-cpu", "cortex-a53", "-m", "512"),
                ("-nodefaults", "-display", "none", "-serial", "stdio"),
                ("-rtc", f"base={'1970-01-01' if in_1970 else 'utc'}"),
                ("-kernel", self.image / "kernel", "-initrd", self.image / "initrd"),
                ("-append", arguments),
                ("-drive", "if=none,id=disk,file=disk,format=raw"),
                ("-device", "virtio-blk-device,drive=disk"),
                ("-netdev", f"user,id=net,restrict=on,ipv6=off,{relay}"),
                ("-device", "virtio-net-device,netdev=net"),
                ("-chardev", f"socket,id=shell,host=127.0.0.1,port={server.getsockname()[1]}"),
                ("-device", "virtio-serial-device", "-device", "virtserialport,chardev=shell"),
            ]
            command = [word for option in options for word in option]
            self.process = Process(
                "qemu-system-aarch64", *command, log=self.log_file, cwd=self.folder
            )
            server.settimeout(60)
            connection, _ = server.accept()
        with connection:
            connection.settimeout(600)
            self._shell = connection.makefile("rw", errors="replace")
        self.sh("ip address add 10.0.2.15/24 dev eth0")

    def sh(self, script):
        """Runs it as root, asserts that it succeeds, and returns its output."""
        encoded = base64.b64encode(script.encode()).decode()
        self._shell.write(f'(set -e; eval "$(base64 -d <<<{encoded})") </dev/null; echo "@@$?"\n')
        self._shell.flush()
        output = ""
        while "@@" not in output:
            line = self._shell.readline()
            if not line:
                raise RuntimeError(f"the board stopped:\n{output}{self.process.log()}")
            output += line
        output, _, status = output.rpartition("@@")
        assert int(status) == 0, f"{script}\n{output}"
        return output.strip()

    def write(self, path, text):
        self.sh(f"base64 -d <<<{base64.b64encode(text.encode()).decode()} >{path}")

    def link(self, state):
        self.sh(f"ip link set eth0 {state}")

    def cut_power(self):
        """Whatever its kernel had not written to the disk is gone."""
        if self.process:
            self.process.kill()
        if self._shell:
            self._shell.close()
