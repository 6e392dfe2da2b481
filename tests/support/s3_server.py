"""A real S3-compatible server on loopback: SeaweedFS, whose program is `weed`."""

import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

ACCESS_KEY = "graphmem-test-key"
SECRET_KEY = "graphmem-test-secret"
BUCKET = "memories"
START_SECONDS = 120
PARTS = ("master", "volume", "filer", "s3")


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class S3Server:
    def __init__(self, home):
        self.home = home
        names = [f"{part}.port{suffix}" for part in PARTS for suffix in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        }

    def __enter__(self):
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "graphmem", "credentials": keys, "actions": ["Read", "Write", "List"]}
        (self.home / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = self._ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self.home,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        # Given AWS_ variables, it would make an administrator of their key.
        variables = {"PATH": os.environ["PATH"]}
        with (self.home / "console.log").open("w") as log:
            command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
            self._process = subprocess.Popen(command, cwd=self.home, env=variables, stdout=log, stderr=log)
        try:
            self._await_start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        for part in PARTS:
            Path(f"/tmp/seaweedfs-{part}-grpc-{self._ports[f'{part}.port.grpc']}.sock").unlink(
                missing_ok=True
            )

    def _await_start(self):
        log = self.home / "console.log"
        deadline = time.monotonic() + START_SECONDS
        while "Start Seaweed S3 API Server" not in log.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"SeaweedFS did not start. Its log:\n{log.read_text()[-6000:]}")
            time.sleep(0.1)
        with closing(HTTPConnection("127.0.0.1", self._ports["filer.port"], timeout=30)) as filer:
            filer.request("POST", f"/buckets/{BUCKET}/")
            assert filer.getresponse().status == 201
