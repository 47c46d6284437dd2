import os
import subprocess
import sys
from pathlib import Path

import pytest
from cluster import RAY_ENVIRONMENT, S3_ENVIRONMENT, isolated


@pytest.mark.slow
def test_s3_and_ray_in_a_network_of_their_own(need, example_catalogue, whisper_folder):
    """The models are built first, since nothing can be downloaded in there."""
    need("unshare", "ip", "weed", "postgres", "initdb")
    if subprocess.run(isolated("true")).returncode:
        need("a kernel that lets this user make namespaces")
    inherited = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    tests = sorted(Path(__file__).with_name("isolated").glob("on_*.py"))
    # Ray gives a worker one thread. More would round the local answers' last digits differently.
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(
        isolated(sys.executable, "-m", "pytest", "-x", *tests),
        env=inherited | threads | S3_ENVIRONMENT | RAY_ENVIRONMENT,
        timeout=1500,
    )
    assert run.returncode == 0
