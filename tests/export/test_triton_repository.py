"""The repository for each target, as far as it can be checked with no GPU and no server."""

import ast
import re
import sys
from dataclasses import replace

import onnx
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import DataType, ModelConfig, ModelInstanceGroup

from singable import Progress, SingableError
from singable.models.repository import LINE_ENCODER, LINE_SEGMENTER, Recipe
from singable.models.segmenter.heads import head_for, recipe_of
from singable.models.triton.layout import Served
from singable.models.tunes import TUNE_GRAPHS
from singable_export.serving.configs import configs_for
from singable_export.serving.engines import optimization_profiles
from singable_export.serving.repository import build_triton_repository
from singable_export.serving.targets import BATCHING, Target

TYPES = {onnx.TensorProto.INT64: "TYPE_INT64", onnx.TensorProto.FLOAT: "TYPE_FP32"}


@pytest.fixture(scope="module")
def served(runtime):
    recipe = runtime.models.graphs.recipe
    return Served(recipe, recipe_of(head_for(runtime.profile, recipe.backbone)), 16)


@pytest.fixture(scope="module")
def built(runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("line_encoder", "their_model"):  # An earlier build, and a neighbour.
        (folder / name).mkdir()
        (folder / name / "old").touch()
    runtime.models.graphs.recipe.save(folder)
    build_triton_repository(runtime.cache, Target.CUDA, folder, Progress())
    return folder


@pytest.fixture(scope="module")
def graphs(built):
    return {
        path.parts[0]: onnx.load(built / path, load_external_data=False).graph
        for path in (LINE_ENCODER, LINE_SEGMENTER)
    }


def declared(tensors):
    return {t.name: (DataType.Name(t.data_type), [-1, *t.dims]) for t in tensors}


def actual(tensors):
    kinds = {tensor.name: tensor.type.tensor_type for tensor in tensors}
    return {
        name: (TYPES[kind.elem_type], [dim.dim_value or -1 for dim in kind.shape.dim])
        for name, kind in kinds.items()
    }


def test_a_build_holds_whole_models_and_the_embedded_recipe(built, served):
    configs = {
        path.parent.name: text_format.Parse(path.read_text("utf-8"), ModelConfig())
        for path in built.glob("*/config.pbtxt")
    }
    assert configs.keys() == {
        *served.ensembles,
        "tokenizer",
        "line_encoder",
        "line_segmenter",
        *TUNE_GRAPHS,
    }
    for name, config in configs.items():
        assert config.name == name
        assert any((built / name / "1").iterdir())
    assert Recipe.load(built) == served.recipe


def test_a_build_replaces_only_its_own_models(built):
    assert [path.parent.name for path in built.glob("*/old")] == ["their_model"]
    assert not list(built.glob(".*"))


def test_a_strangers_model_of_the_same_name_is_not_replaced(runtime, tmp_path):
    (tmp_path / "tokenizer").mkdir()
    with pytest.raises(SingableError, match="tokenizer is not Singable's"):
        build_triton_repository(runtime.cache, Target.CPU, tmp_path, Progress())


def test_a_missing_tensorrt_is_named_before_anything_is_written(runtime, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(SingableError, match="needs the `tensorrt` package"):
        build_triton_repository(runtime.cache, Target.TENSORRT, tmp_path / "out", Progress())
    assert not list(tmp_path.iterdir())


def test_tritons_python_models_import_nothing_of_ours(built):
    nodes = [node for f in built.rglob("*.py") for node in ast.walk(ast.parse(f.read_bytes()))]
    imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
    assert imports
    assert not [line for line in imports if re.search(r"singable|from \.", line)]


@pytest.mark.parametrize("target", Target)
def test_every_target_announces_the_same_recipe(served, target):
    parameters = configs_for(served, target)["tokenizer"].parameters
    announced = Served.from_parameters({name: p.string_value for name, p in parameters.items()})
    assert announced == served


@pytest.mark.parametrize(
    ("target", "backend", "kind"),
    [
        (Target.CPU, "onnxruntime", "KIND_CPU"),
        (Target.CUDA, "onnxruntime", "KIND_GPU"),
        (Target.TENSORRT, "tensorrt", "KIND_GPU"),
    ],
)
def test_configs_agree_with_the_graphs(served, graphs, target, backend, kind):
    configs = configs_for(served, target)
    assert BATCHING[target].lines_per_request <= configs["embed_lines"].max_batch_size
    for name, graph in graphs.items():
        config = configs[name]
        [group] = config.instance_group
        assert (config.backend, ModelInstanceGroup.Kind.Name(group.kind)) == (backend, kind)
        assert declared(config.input) == actual(graph.input)
        assert declared(config.output) == actual(graph.output)


def test_the_tune_models_configs_agree_with_its_graphs_and_need_no_engine(served, built):
    configs = configs_for(served, Target.TENSORRT)
    for name in TUNE_GRAPHS:
        config, graph = configs[name], onnx.load(built / name / "1/model.onnx").graph
        assert config.backend == "onnxruntime"
        for ours, theirs in ((config.input, graph.input), (config.output, graph.output)):
            shapes = {one.name: (DataType.Name(one.data_type), [*one.dims]) for one in ours}
            assert shapes == actual(theirs)


def test_optimization_profiles_take_whatever_triton_may_send(served, graphs):
    configs = configs_for(served, Target.TENSORRT)
    for name, graph in graphs.items():
        config, profiles = configs[name], optimization_profiles(name, graph)
        assert config.instance_group[0].profile == [str(n) for n in range(len(profiles))]
        [warmup] = config.model_warmup
        for profile in profiles:
            assert profile.keys() == set(warmup.inputs)
            for tensor, (least, best, largest) in profile.items():
                assert (least[0], largest[0]) == (1, config.max_batch_size)
                for shape in (best, (warmup.batch_size, *warmup.inputs[tensor].dims)):
                    assert all(a <= b <= c for a, b, c in zip(least, shape, largest, strict=True))
    widest = optimization_profiles("line_encoder", graphs["line_encoder"])[0]["input_ids"][2][1]
    assert widest % BATCHING[Target.TENSORRT].token_step == 0


def test_a_profile_with_no_segmenter_gets_one_ensemble(served):
    large = Served(replace(served.recipe, dimensions=1056), None, 16)
    configs = configs_for(large, Target.CPU)
    assert configs.keys() == {"embed_lines", "tokenizer", "line_encoder", *TUNE_GRAPHS}
    assert declared(configs["line_encoder"].output) == {"vectors": ("TYPE_FP32", [-1, 1056])}
