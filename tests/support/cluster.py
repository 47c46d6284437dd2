"""An S3 server and Ray nodes, for tests that run in a network of their own."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from servers import until

# The network is ours alone, so every port is free.
S3_ENVIRONMENT = {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "tester",
    "AWS_SECRET_ACCESS_KEY": "s3cret",
    "AWS_EC2_METADATA_DISABLED": "true",
}
RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": "5ec7e7" * 8,
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_worker_niceness": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}
RAY_ADDRESS = "127.0.0.1:6379"
RAY_WAIT_SECONDS = 600


def isolated(*command):
    """The command with nothing but loopback, and with all that it starts ending when it does.

    Ray looks outward for its own address, and for a cloud's metadata.
    """
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    unshare = ["unshare", *user, "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return [*unshare, "sh", "-c", 'ip link set lo up && "$@"', "sh", *map(str, command)]


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


@contextmanager
def running(command, log):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def s3_server(folder, bucket):
    """Runs SeaweedFS, and gives a client. The environment must hold `S3_ENVIRONMENT`."""
    keys = {"accessKey": os.environ["AWS_ACCESS_KEY_ID"]}
    keys["secretKey"] = os.environ["AWS_SECRET_ACCESS_KEY"]
    identity = {"name": "tester", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = ["weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-s3", f"-s3.config={folder}/s3.json", f"-dir={folder}", "-volume.max=100"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"]
    client = boto3.Session().client("s3")

    def has_bucket():
        assert process.poll() is None, (folder / "log").read_text()
        try:
            return client.create_bucket(Bucket=bucket)
        except (BotoCoreError, ClientError):
            return None

    with running(command, folder / "log") as process:
        until(has_bucket)
        yield client


@contextmanager
def ray_node(log, *options):
    """Runs a Ray node with one CPU. Without --head, it joins the head."""
    role = [] if "--head" in options else [f"--address={RAY_ADDRESS}"]
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", *role, *options]
    command += ["--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=100000000"]
    command = ["env", "PYTHONUNBUFFERED=1", *command, "--disable-usage-stats"]
    for _ in range(4):  # A node gives its agent 15 seconds to start, however busy the machine is.
        with running(command, log) as process:
            until(
                lambda: process.poll() is not None or "--block" in log.read_text(), RAY_WAIT_SECONDS
            )
            if process.poll() is None:
                yield process
                return
    raise AssertionError(log.read_text())
