"""Runs a Pod's containers as processes, with the command, variables, mounts and user of its spec.

bubblewrap gives each its own files. This machine's programs stand in for the images, an address on
loopback for the pod's, and a hosts file for the cluster's DNS. No limit or policy holds.
"""

import itertools
import json
import math
import os
import random
import re
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from servers import until

ROOT = Path(__file__).parents[2]
TRITON = ROOT / "build/triton"
SYSTEM = ("/usr", "/etc", "/bin", "/lib", "/lib64", "/sys")


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
        return reply.read().decode()


@contextmanager
def forwarded(address):
    """Gives a port of localhost that leads to a pod's, as `kubectl port-forward` does."""
    host, port = address.split(":")

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((host, int(port))) as pod:
                peers = {self.request: pod, pod: self.request}
                while data := (source := select.select(peers, [], [])[0][0]).recv(2**16):
                    peers[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def selects(selector, labels):
    return selector.items() <= labels.items()


@dataclass
class Pod:
    manifest: dict
    address: str
    folder: Path
    process: subprocess.Popen | None = None
    inner_pid: int | None = None

    @property
    def container(self):
        [container] = self.manifest["spec"]["containers"]
        return container

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def port(self, name_or_number):
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        return f"{self.address}:{ports.get(name_or_number, name_or_number)}"

    def passes(self, kind):
        assert self.process.poll() is None, self.log
        probe = self.container[f"{kind}Probe"]
        with suppress(OSError, grpc.RpcError):
            if http := probe.get("httpGet"):
                fetch(f"http://{self.port(http['port'])}{http['path']}")
                return True
            with grpc.insecure_channel(self.port(probe["grpc"]["port"])) as channel:
                request = HealthCheckRequest(service=probe["grpc"]["service"])
                reply = HealthStub(channel).Check(request, timeout=60)
            return reply.status == HealthCheckResponse.SERVING
        return False

    def terminate(self):
        os.kill(self.inner_pid, signal.SIGTERM)
        return self.process.wait(self.manifest["spec"]["terminationGracePeriodSeconds"])


class Kubelet:
    def __init__(self, namespace, folder, visible):
        """`visible` folders can be read in every container, at their own paths."""
        self._namespace, self._folder = namespace, folder
        self._visible = [ROOT, sys.prefix, sys.base_prefix, TRITON.resolve(), *visible]
        subnet = f"127.{random.randrange(1, 255)}.{random.randrange(1, 255)}"
        self._addresses = (f"{subnet}.{number}" for number in itertools.count(1))
        self._pods, self.endpoints = [], []
        (folder / "nsswitch.conf").write_text("hosts: files\n")
        self.publish()

    def close(self):
        for pod in self._pods:
            if pod.process:
                pod.process.kill()
                pod.process.wait()

    def claim(self, name):
        (path := self._folder / "claims" / name).mkdir(parents=True, exist_ok=True)
        return path

    def start(self, manifest):
        """Starts a Pod, and returns once its init containers are done."""
        pod = Pod(manifest, next(self._addresses), self._folder / manifest["metadata"]["name"])
        pod.folder.mkdir()
        self._pods.append(pod)
        volumes = {v["name"]: self._volume(pod, v) for v in manifest["spec"]["volumes"]}
        for container in manifest["spec"].get("initContainers", []):
            self._launch(pod, container, volumes)
            assert finish(pod) == 0, pod.log
        self._launch(pod, pod.container, volumes)
        return pod

    def serve(self, pod):
        """Waits for its probes, and then puts it behind its Services."""
        for kind in ("startup", "liveness", "readiness"):
            until(lambda kind=kind: pod.passes(kind))
        self.endpoints.append(pod)
        self.publish()
        return pod

    def withdraw(self, pod):
        self.endpoints.remove(pod)
        self.publish()

    def publish(self):
        lines = [
            f"{pod.address} {name}.{self._namespace.name}.svc\n"
            for name, service in self._namespace.list("Service").items()
            for pod in self.endpoints
            if service["spec"]["clusterIP"] == "None"
            and selects(service["spec"]["selector"], pod.manifest["metadata"]["labels"])
        ]
        (hosts := self._folder / "hosts").touch()
        with hosts.open("r+") as file:  # In place, as it is mounted, and never empty for a moment.
            file.write("".join(lines).ljust(4096, "\n"))

    def _volume(self, pod, volume):
        if claim := volume.get("persistentVolumeClaim"):
            assert claim["claimName"] in self._namespace.list("PersistentVolumeClaim")
            return self.claim(claim["claimName"])
        (path := pod.folder / volume["name"]).mkdir()
        for source in [] if "emptyDir" in volume else volume["projected"]["sources"]:
            for item in source["secret"]["items"]:
                text = self._namespace.secret(source["secret"]["name"], item["key"])
                (path / item["path"]).write_text(text)
        return path

    def _launch(self, pod, container, volumes):
        triton = "singable-triton" in container["image"]
        variables = self._variables(pod, container)
        words = [
            expand(w, variables) for w in container.get("command", []) + container.get("args", [])
        ]
        user = pod.manifest["spec"]["securityContext"]
        box = [shutil.which("bwrap"), "--die-with-parent"]
        box += ["--unshare-user", "--unshare-pid", "--as-pid-1"]
        box += ["--uid", user["runAsUser"], "--gid", user["runAsGroup"], "--chdir", "/"]
        box += ["--dev", "/dev", "--proc", "/proc"]
        for path in SYSTEM:
            box += ["--ro-bind-try", path, path]
        for name in ("hosts", "nsswitch.conf"):
            box += ["--ro-bind", self._folder / name, f"/etc/{name}"]
        for mount in container["volumeMounts"]:
            how = "--ro-bind" if mount.get("readOnly") else "--bind"
            box += [how, volumes[mount["name"]], mount["mountPath"]]
        for path in self._visible:
            box += ["--ro-bind", path, path]
        if triton:
            box += ["--symlink", TRITON / "server", "/opt/tritonserver"]
        if container["securityContext"]["readOnlyRootFilesystem"]:
            box += ["--remount-ro", "/"]
        with (pod.folder / "log").open("a") as log, (pod.folder / "info").open("w") as info:
            pod.process = subprocess.Popen(
                [*map(str, box), "--info-fd", str(info.fileno()), *words],
                env=image_variables(triton) | variables,
                pass_fds=[info.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        until(lambda: pod.process.poll() is not None or "}" in (pod.folder / "info").read_text())
        pod.inner_pid = json.loads((pod.folder / "info").read_text() or "{}").get("child-pid")

    def _variables(self, pod, container):
        variables = {}
        for entry in container.get("env", []):
            match entry.get("valueFrom"):
                case None:
                    value = expand(entry["value"], variables)
                case {"secretKeyRef": {"name": name, "key": key}}:
                    value = self._namespace.secret(name, key)
                case {"fieldRef": {"fieldPath": "status.podIP"}}:
                    value = pod.address
                case {"resourceFieldRef": {"resource": "requests.cpu"}}:
                    cores = container["resources"]["requests"]["cpu"].replace("m", "e-3")
                    value = str(math.ceil(float(cores)))
                case other:
                    raise NotImplementedError(other)
            variables[entry["name"]] = value
        return variables


def finish(pod):
    until(lambda: pod.process.poll() is not None)
    return pod.process.returncode


def expand(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], found[0]), text)


def image_variables(triton):
    if triton:
        libraries = (TRITON / "libraries").read_text().strip()
        path = f"/opt/tritonserver/bin:{TRITON}/bin:/usr/bin:/bin"
        return {"PATH": path, "LD_LIBRARY_PATH": libraries}
    return {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HF_HUB_OFFLINE": "1"}
