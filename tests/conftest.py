import json
import os
import shutil
import string
from pathlib import Path

import pytest
from melodies import REED, melody, played, recorded
from servers import Postgres, do_without

from singable import Engine
from singable.engine.runtime import Runtime
from singable.models.profiles import PARTS
from singable.settings import Settings

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The evaluation data, which is not part of the repository."""
    folder = Path(os.environ.get("SINGABLE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the evaluation data: set SINGABLE_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def need():
    """Gives the first program's path. Without them all, a test skips for a user and fails in CI."""

    def need(*programs):
        if missing := [name for name in programs if not shutil.which(name)]:
            do_without(f"{', '.join(missing)} on the PATH")
        return shutil.which(programs[0])

    return need


@pytest.fixture(scope="session")
def postgres(need):
    need("postgres", "initdb")
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    return postgres.create_database()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def location(request, tmp_path):
    """Where a new catalogue can be made, in each database."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "what? 100%")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """The models come from the user's cache, built on the first run; nothing else is theirs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in Settings.model_fields.keys() - {"cache"}:
            patch.delenv(f"SINGABLE_{name.upper()}", raising=False)
        patch.setenv("SINGABLE_CATALOGUE", str(tmp_path_factory.mktemp("home") / "catalogue"))
        patch.setenv("SINGABLE_SECOND_WHISPER", "off")  # It is a download of 1.6 GB.
        yield


@pytest.fixture(scope="session")
def runtime(clean_environment):
    return Runtime(Settings())


@pytest.fixture(scope="session")
def whisper_folder(runtime):
    return runtime.cache.built_whisper()


@pytest.fixture
def parts(runtime, tmp_path):
    """A copy of the default profile's trained parts, free to change."""
    (folder := tmp_path / "parts").mkdir()
    for name in PARTS:
        shutil.copy(runtime.profile.part(name), folder)
    return folder


@pytest.fixture(scope="session")
def songs(examples):
    """The example catalogue's lyrics, by id."""
    rows = map(json.loads, (examples / "catalogue.jsonl").read_text("utf-8").splitlines())
    return {row["id"]: row["lyrics"] for row in rows}


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """Three tunes, and a version of the first: higher, faster and on another instrument."""
    folder = tmp_path_factory.mktemp("tunes")
    sounds = {name: played(melody(seed)) for seed, name in enumerate(("reel", "jig", "air"))}
    sounds["version"] = played(melody(0), semitones=3, beat=0.4, overtones=REED)
    return {name: recorded(folder / f"{name}.wav", sound) for name, sound in sounds.items()}


@pytest.fixture(scope="session")
def open_engine(runtime):
    """`Engine.open`, sharing one loaded line encoder, which takes seconds to load."""

    def open_engine(catalogue, **settings):
        own = Runtime(Settings(catalogue=str(catalogue), **settings))
        own.models = runtime.models
        return Engine(own)

    return open_engine


@pytest.fixture(scope="session")
def example_catalogue(open_engine, examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    with open_engine(folder) as engine:
        engine.add(examples / "catalogue.jsonl")
    return folder


@pytest.fixture
def catalogue(example_catalogue, tmp_path):
    """A copy of the example catalogue, free to change."""
    return shutil.copytree(example_catalogue, tmp_path / "catalogue")


@pytest.fixture
def engine(open_engine, catalogue):
    with open_engine(catalogue) as engine:
        yield engine


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """A random model of the large profile's architecture, with a tokenizer of single letters."""
    import torch
    from tokenizers import Tokenizer, models, processors
    from transformers import XLMRobertaConfig, XLMRobertaModel

    folder = tmp_path_factory.mktemp("backbone") / "tiny-e5-model"
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *string.printable]
    tokenizer = Tokenizer(models.BPE({t: i for i, t in enumerate(tokens)}, [], unk_token="<unk>"))
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = XLMRobertaConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)
    XLMRobertaModel(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
