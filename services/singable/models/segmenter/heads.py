"""Find the trained segmenter head that goes with a profile."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from singable.models.cache import OptionalModelError
from singable.models.profiles import PROFILES, SEGMENTER_PART, Profile
from singable.models.segmenter.cues import CUE_RULES
from singable.models.segmenter.inference import SegmenterRecipe


def head_for(profile: Profile, backbone_digest: str) -> Path | None:
    """The head among the profile's parts, or else a shipped one for this backbone, or None."""
    if head := profile.part(SEGMENTER_PART):
        recipe = recipe_of(head)
        if (recipe.backbone_digest, recipe.cue_rules) != (backbone_digest, CUE_RULES):
            raise OptionalModelError(
                f"the line segmenter {head} was trained for another backbone ({recipe.backbone}) "
                "or version of Singable: remove it, or run `singable-export train-segmenter`"
            )
        return head
    shipped = filter(None, (named.part(SEGMENTER_PART) for named in PROFILES.values()))
    return next((one for one in shipped if recipe_of(one).backbone_digest == backbone_digest), None)


def recipe_of(head: Path) -> SegmenterRecipe:
    """What a head was trained with, as its file records it."""
    try:
        with safe_open(head, framework="numpy") as file:
            return SegmenterRecipe(**json.loads(file.metadata()["recipe"]))
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise OptionalModelError(f"{head} is damaged, or is no trained line segmenter") from error
