"""Writes the Python stubs of proto/singable/v1/singable.proto into singable_client/v1.

python clients/generate.py [FOLDER]
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
PROTO = "singable/v1/singable.proto"
OUTPUTS = ("python_out=", "grpc_python_out=", "mypy_out=quiet:", "mypy_grpc_out=quiet:")


def generate(folder: Path) -> None:
    plugins = sysconfig.get_path("scripts") + os.pathsep + os.environ.get("PATH", "")
    with TemporaryDirectory() as scratch:
        flags = [f"--proto_path={HERE / 'proto'}", *(f"--{output}{scratch}" for output in OUTPUTS)]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", *flags, PROTO]
        subprocess.run(protoc, check=True, env=os.environ | {"PATH": plugins})
        for stub in Path(scratch, PROTO).parent.iterdir():
            # protoc names modules after the proto's package, and `singable` is the server's.
            text = stub.read_text("utf-8")
            text = text.replace("from singable.v1 import", "from singable_client.v1 import")
            text = text.replace("singable.v1.singable_pb2", "singable_client.v1.singable_pb2")
            (folder / stub.name).write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else HERE / "singable_client" / "v1")
