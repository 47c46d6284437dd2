"""Stands in for Triton's ONNX Runtime backend, which the local server's wheel lacks.

With it a repository for the CPU loads here unchanged. Like the native backend, it joins the
requests that the scheduler has batched into one run.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self.inputs = [tensor["name"] for tensor in config["input"]]
        self.outputs = [tensor["name"] for tensor in config["output"]]
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("SINGABLE_THREADS") or 0)
        # Idle workers would spin, on the cores that the gateway shares with them here.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        graph = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def execute(self, requests: list[Any]) -> list[Any]:
        parts = {
            name: [triton.get_input_tensor_by_name(each, name).as_numpy() for each in requests]
            for name in self.inputs
        }
        batch = {name: np.concatenate(arrays) for name, arrays in parts.items()}
        ends = np.cumsum([len(array) for array in parts[self.inputs[0]]])
        results = [np.split(array, ends[:-1]) for array in self.session.run(self.outputs, batch)]
        return [
            triton.InferenceResponse(list(map(triton.Tensor, self.outputs, arrays)))
            for arrays in zip(*results, strict=True)
        ]
