"""The models back end of a cluster: a client of a Triton Inference Server.

Importing it imports gRPC, which is slow, so `backend` does that only when Triton is in use.
"""

from singable.models.triton.generator import TritonGenerator
from singable.models.triton.models import TritonModels
from singable.models.triton.tunes import TritonTuneGraphs

__all__ = ["TritonGenerator", "TritonModels", "TritonTuneGraphs"]
