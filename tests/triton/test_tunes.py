"""The tune model on a real Triton."""

from contextlib import closing

import pytest

from singable.audio import Recording
from singable.models.triton import TritonTuneGraphs
from singable.models.tunes import TuneModel

pytestmark = pytest.mark.slow


def test_triton_finds_the_same_tune_as_this_process(triton, eventually, runtime, recordings):
    recording = Recording(recordings["reel"])
    with closing(TritonTuneGraphs(triton.url)) as graphs:
        served = eventually(lambda: TuneModel(graphs).tune_of(recording))
    assert served == runtime.tune_model.tune_of(recording)
    assert triton.count("nv_inference_request_success", "tune_encoder") == 1
