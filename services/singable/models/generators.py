from singable.models.embedded import EmbeddedGenerator
from singable.models.triton import TritonGenerator

__all__ = ["EmbeddedGenerator", "TritonGenerator"]
