import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CLIENTS = Path(__file__).parents[2] / "clients"


def test_the_stubs_are_fresh(tmp_path):
    runpy.run_path(CLIENTS / "generate.py")["generate"](tmp_path)
    fresh = {stub.name: stub.read_text("utf-8") for stub in tmp_path.iterdir()}
    kept = {
        stub.name: stub.read_text("utf-8") for stub in CLIENTS.glob("singable_client/v1/singable_*")
    }
    assert kept == fresh, "run `python clients/generate.py`"


@pytest.mark.slow
def test_the_client_builds_alone_and_imports_only_grpc_and_protobuf(tmp_path):
    source = shutil.copytree(CLIENTS, tmp_path / "source")
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    [wheel] = tmp_path.glob("singable_client-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    assert (tmp_path / "installed/singable_client/v1/singable_pb2.pyi").exists()
    script = """
import sys, grpc, google.protobuf.descriptor
before = set(sys.modules)
import singable_client
assert "installed" in singable_client.__file__
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path / "installed", text=True
    )
    assert set(loaded.split()) <= {"singable_client", "google", "grpc"}
