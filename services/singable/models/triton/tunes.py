"""The tune model's graphs, served by Triton."""

from singable.errors import ModelUnavailableError
from singable.models.model_runtime import ModelRuntime
from singable.models.triton.connection import TritonConnection
from singable.models.tunes import NOTE_FINDER, TUNE_ENCODER, Tensors, tune_model_name


class TritonTuneGraphs:
    """`TuneGraphs` on Triton. It refuses those of any other tune model than this release's."""

    def __init__(self, url: str) -> None:
        self._triton = TritonConnection(url)

    @property
    def runtime(self) -> ModelRuntime:
        backend, is_on_gpu = self._triton.placement(NOTE_FINDER)
        device = f"{'cuda' if is_on_gpu else 'cpu'} of {self._triton.address}"
        return ModelRuntime(f"Triton's {backend} backend", "float32", device)

    def run(self, graph: str, inputs: Tensors) -> Tensors:
        triton = self._triton
        if not triton.is_ready(graph) or (
            graph == TUNE_ENCODER
            and triton.parameters(graph).get("tune_model") != tune_model_name()
        ):
            raise ModelUnavailableError(
                f"Triton at {triton.address} does not serve this release's tune model: "
                "run `singable-export triton` again, or set SINGABLE_SIGNALS=words"
            )
        return triton.infer(graph, [dict(inputs)])[0]

    def close(self) -> None:
        self._triton.close()
