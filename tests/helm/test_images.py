"""The Dockerfiles agree with the package and the chart. No image is built here."""

import re
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
VALUES = yaml.safe_load((ROOT / "helm/singable/values.yaml").read_text("utf-8"))
DOCKERFILES = "".join(path.read_text("utf-8") for path in (ROOT / "helm/docker").iterdir())


def test_the_build_context_holds_every_package():
    let_in = set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text("utf-8"), re.MULTILINE))
    assert set(PROJECT["tool"]["setuptools"]["package-dir"].values()) <= let_in
    assert [name for name in let_in if not (ROOT / name).exists()] == []


def test_the_extras_exist():
    asked = ",".join(re.findall(r"\.whl\)\[(.*?)\]", DOCKERFILES)).split(",")
    assert (
        {"postgres", "triton"} <= set(asked) <= PROJECT["project"]["optional-dependencies"].keys()
    )


def test_engines_are_built_for_the_triton_that_serves_them():
    first, second = re.findall("ARG TRITON_IMAGE=(.*)", DOCKERFILES)
    assert first == second


def test_the_chart_knows_the_images_user_and_versions():
    user = VALUES["podSecurityContext"]
    assert set(re.findall("USER (.*)", DOCKERFILES)) == {
        f"{user['runAsUser']}:{user['runAsGroup']}"
    }
    chart = yaml.safe_load((ROOT / "helm/singable/Chart.yaml").read_text("utf-8"))
    assert chart["appVersion"] == PROJECT["project"]["version"]
    pinned = (ROOT / "constraints.txt").read_text("utf-8").split()
    assert f"ray=={VALUES['bulk']['rayVersion']}" in pinned
