"""A real kube-apiserver and its etcd on loopback, with no nodes and no controllers."""

import base64
import json
import os
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from servers import free_port, until

HELM_SECONDS = 600  # With the jobs that it waits for.
GROUPS = {
    "ConfigMap": "api/v1",
    "Namespace": "api/v1",
    "PersistentVolumeClaim": "api/v1",
    "Pod": "api/v1",
    "Secret": "api/v1",
    "Service": "api/v1",
    "ServiceAccount": "api/v1",
    "Deployment": "apis/apps/v1",
    "CronJob": "apis/batch/v1",
    "Job": "apis/batch/v1",
    "NetworkPolicy": "apis/networking.k8s.io/v1",
    "CustomResourceDefinition": "apis/apiextensions.k8s.io/v1",
    "PrometheusRule": "apis/monitoring.coreos.com/v1",
    "ServiceMonitor": "apis/monitoring.coreos.com/v1",
    "RayJob": "apis/ray.io/v1",
}
OPERATORS_KINDS = ("PrometheusRule", "ServiceMonitor", "RayJob")


class Refused(Exception):
    pass


def plural(kind):
    return kind.lower().replace("policy", "policie") + "s"


class ApiServer:
    def __init__(self, folder):
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self._port, self._token = free_port(), secrets.token_hex(16)
        self._url = f"https://127.0.0.1:{self._port}"
        self._certificate = folder / "apiserver.crt"
        self._processes = []

    def __enter__(self):
        with ExitStack() as failing:
            failing.push(self)
            self._start()
            failing.pop_all()
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.kill()
            process.wait()

    def call(self, method, path, body=None):
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content}
        data = body and json.dumps(body).encode()
        tls = ssl.create_default_context(cafile=self._certificate)
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=tls))
        try:
            with opener.open(Request(f"{self._url}/{path}", data, headers, method=method)) as reply:
                return reply.read()
        except HTTPError as error:
            raise Refused(error.read().decode()) from None

    def create(self, kind, body, within=""):
        group = GROUPS[kind]
        whole = {"apiVersion": group.partition("/")[2], "kind": kind, **body}
        path = f"{group}/{within}{plural(kind)}?fieldValidation=Strict"
        return json.loads(self.call("POST", path, whole))

    def _start(self):
        (self.folder / "tokens").write_text(f"{self._token},admin,1,system:masters\n")
        key = self.folder / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True)
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._run(
            "etcd",
            *(f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
            *(f"--initial-cluster=default={peers}", "--unsafe-no-fsync"),
        )
        self._run(
            "kube-apiserver",
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
            *(f"--secure-port={self._port}", f"--etcd-servers={clients}", "--cert-dir=."),
            *("--token-auth-file=tokens", "--endpoint-reconciler-type=none"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
            *(f"--service-account-issuer={self._url}", "--service-cluster-ip-range=10.0.0.0/24"),
            # No controller is here to let go of a claim.
            "--disable-admission-plugins=StorageObjectInUseProtection",
        )
        until(lambda: self._answers("readyz"))
        for kind in OPERATORS_KINDS:
            self._define(kind)
        cluster = {"server": self._url, "certificate-authority": str(self._certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))

    def _run(self, *command):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self._processes.append(process)

    def _answers(self, path):
        assert all(p.poll() is None for p in self._processes), (self.folder / "log").read_text()
        with suppress(OSError, Refused):
            return self.call("GET", path)

    def _define(self, kind):
        """Defines an operator's kind by name only, since no package holds its schema."""
        group = GROUPS[kind].split("/")[1]
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural(kind)},
            "versions": [version | {"schema": {"openAPIV3Schema": anything}}],
        }
        metadata = {"name": f"{plural(kind)}.{group}"}
        self.create("CustomResourceDefinition", {"metadata": metadata, "spec": spec})
        until(lambda: self._answers(f"{GROUPS[kind]}/{plural(kind)}"))


class Namespace:
    """A namespace with restricted pod security, and a stand-in for the controller of Jobs."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self._within = f"namespaces/{name}/"
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        server.create("Namespace", {"metadata": {"name": name, "labels": labels}})
        self.create("ServiceAccount", {"metadata": {"name": "default"}})

    def create(self, kind, body):
        return self.server.create(kind, body, self._within)

    def list(self, kind):
        reply = self.server.call("GET", f"{GROUPS[kind]}/{self._within}{plural(kind)}")
        return {item["metadata"]["name"]: item for item in json.loads(reply)["items"]}

    def create_secret(self, name, values):
        self.create("Secret", {"metadata": {"name": name}, "stringData": values})

    def secret(self, name, key):
        return base64.b64decode(self.list("Secret")[name]["data"][key]).decode()

    def create_pod(self, template):
        """Makes a Pod of a template, since pod security refuses only Pods."""
        metadata = template["metadata"] | {"generateName": "pod-"}
        return self.create("Pod", {"metadata": metadata, "spec": template["spec"]})

    def helm(self, *arguments, run_job):
        """Runs Helm. `run_job` gets the Pod of each new Job, and says whether it succeeded."""
        command = ["helm", *arguments, "--namespace", self.name]
        log = self.server.folder / "helm.log"
        home = {
            f"HELM_{kind}_HOME": str(self.server.folder) for kind in ("CACHE", "CONFIG", "DATA")
        }
        own = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
        environment = own | home | {"KUBECONFIG": str(self.server.kubeconfig)}
        environment["KUBECACHEDIR"] = str(self.server.folder / "discovery")
        with log.open("w") as output:
            helm = subprocess.Popen(command, env=environment, stdout=output, stderr=output)

        def has_ended():
            ended = helm.poll() is not None
            for name, job in self.list("Job").items():
                if not job["status"]:
                    self._finish(name, run_job(self.create_pod(job["spec"]["template"])))
            return ended

        try:
            until(has_ended, HELM_SECONDS)
        finally:
            helm.kill()
        if helm.wait():
            raise Refused(log.read_text())
        return log.read_text()

    def _finish(self, job, succeeded):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        steps = ("SuccessCriteriaMet", "Complete") if succeeded else ("FailureTarget", "Failed")
        status = {
            "startTime": now,
            "conditions": [{"type": step, "status": "True"} for step in steps],
            **({"succeeded": 1, "completionTime": now} if succeeded else {"failed": 1}),
        }
        path = f"{GROUPS['Job']}/{self._within}jobs/{job}/status"
        self.server.call("PATCH", path, {"status": status})
