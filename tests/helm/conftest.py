import json
import subprocess
from functools import cache
from pathlib import Path

import pytest
import yaml
from kube_api import ApiServer

CHART = Path(__file__).parents[2] / "helm/singable"
HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def chart():
    return CHART


@pytest.fixture(scope="session")
def values_files():
    """The options that choose each set of values."""
    gpu = ("--values", CHART / "values-gpu.yaml")
    return {"cpu": (), "gpu": gpu, "everything": (*gpu, "--values", HERE / "everything.yaml")}


@pytest.fixture(scope="session")
def render(need, values_files):
    """What `helm template` gives, by kind and name. Raises `ValueError` with Helm's refusal."""
    helm = need("helm")

    def option_for(setting):
        return f"--set-json={setting}" if setting.endswith("=[]") else f"--set={setting}"

    @cache
    def render(values="cpu", *settings, release="singable"):
        command = [helm, "template", release, CHART, "--namespace=music", "--kube-version=1.30.0"]
        command += [*values_files[values], *map(option_for, settings)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise ValueError(result.stderr)
        found = filter(None, yaml.load_all(result.stdout, yaml.CSafeLoader))
        return {(each["kind"], each["metadata"]["name"]): each for each in found}

    return render


@pytest.fixture(scope="session")
def pod_templates():
    """Every pod template within a resource, or a list of them."""

    def within(value):
        if isinstance(value, dict) and "containers" in value.get("spec", ()):
            return [value]
        parts = value.values() if isinstance(value, dict) else value
        return [t for part in parts if isinstance(part, dict | list) for t in within(part)]

    return within


@pytest.fixture(scope="session")
def dashboard_of():
    def dashboard_of(config_map):
        [text] = config_map["data"].values()
        return json.loads(text)

    return dashboard_of


@pytest.fixture(scope="session")
def api_server(need, tmp_path_factory):
    need("helm", "kube-apiserver", "etcd", "openssl")
    with ApiServer(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server
