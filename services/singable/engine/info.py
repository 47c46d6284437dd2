"""What is installed and what is stored, found without building or loading any model."""

from functools import cache
from importlib.metadata import version
from typing import Any

from singable.catalogue.database import shown
from singable.chamfer import cpu_kernel
from singable.engine.runtime import Runtime
from singable.errors import NoCatalogueError
from singable.matching import Scoring
from singable.models.profiles import ENCODER_PART
from singable.models.tunes import tune_model_name
from singable.review.queue import ReviewQueue


@cache
def installed_version() -> str:
    return version("singable")


def describe_runtime(runtime: Runtime) -> dict[str, Any]:
    profile = runtime.profile
    facts: dict[str, Any] = {
        "version": installed_version(),
        "chamfer_kernel": cpu_kernel(),
        "profile": profile.name,
        "backbone": profile.backbone,
        "whisper": profile.whisper,
        "second_whisper": profile.second_whisper,
        "separation": profile.separation and f"{profile.separation}:{runtime.settings.hear}",
        "signals": runtime.settings.signals,
        "trained": profile.part(ENCODER_PART) is not None,
        "version_share": runtime.settings.version_share,
        "withhold_lyrics": runtime.settings.withhold_lyrics,
        "cache": str(runtime.settings.cache),
        **runtime.cache.status(),
        "catalogue": shown(runtime.settings.catalogue),
    }
    try:
        catalogue = runtime.catalogue()
    except NoCatalogueError:
        return facts | {"songs": None}
    state = catalogue.state()
    fitted = state.fingerprint and catalogue.calibration(state.fingerprint)
    shipped = Scoring.of(profile).calibration.fingerprint == state.fingerprint
    return facts | {
        "songs": catalogue.count(),
        "tunes": catalogue.tunes.count(tune_model_name()),
        "format": catalogue.format,
        "revision": state.revision,
        "fingerprint": state.fingerprint,
        "statistics": "catalogue" if state.statistics else "profile",
        "calibration": "catalogue" if fitted else "profile" if shipped else None,
        "last_decided_at": ReviewQueue(catalogue.database).last_decided_at(),
    }
