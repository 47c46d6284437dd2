"""Which trained segmenter head, if any, goes with a profile."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from singable.errors import ModelUnavailableError
from singable.models.profiles import PROFILES, SEGMENTER_PART, Profile
from singable.models.segmenter.cues import CUE_RULES
from singable.models.segmenter.inference import SegmenterRecipe


def head_for(profile: Profile, backbone_digest: str) -> Path | None:
    """The profile's own head, or else the shipped one, if it was trained on this very backbone."""
    for head in (profile.part(SEGMENTER_PART), PROFILES["default"].part(SEGMENTER_PART)):
        if head is not None:
            recipe = recipe_of(head)
            if (recipe.backbone_digest, recipe.cue_rules) == (backbone_digest, CUE_RULES):
                return head
    return None


def recipe_of(head: Path) -> SegmenterRecipe:
    try:
        with safe_open(head, framework="numpy") as file:
            return SegmenterRecipe(**json.loads(file.metadata()["recipe"]))
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise ModelUnavailableError(f"{head} is not a trained line segmenter") from error
