"""Where the features of patches are kept, so that a patch that moves or is renamed is not done again."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from corrsurv_tf.errors import InputError
from corrsurv_tf.outputs import cache_folder, digest


def recipe_folder(kind: str, *recipe: object) -> Path:
    """The cache of one way to make features. `recipe` is everything but the patch that decides them."""
    return cache_folder() / kind / digest(*recipe)


def content_key(patches: Sequence[Path]) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in patches])


def unreadable(patch: Path, size: int) -> InputError:
    return InputError(
        f"{patch}: is not a whole JPEG or PNG image of {size} x {size} pixels, as the other patches are.\n"
        "Make it again, or take it out of the list."
    )
