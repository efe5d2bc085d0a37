"""Random patches by histolab: OUTPUT SLIDE SIZE PATCHES."""

import sys

import openslide_bin  # noqa: F401 (loads the library, which the bindings that histolab pins cannot find)
from histolab.slide import Slide
from histolab.tile import Tile
from histolab.tiler import RandomTiler

if __name__ == "__main__":
    output, path, size, patches = sys.argv[1:]
    # Its own writer cannot save these tiles as JPEG, and PNG would be far slower.
    Tile.save = lambda tile, path: tile.image.convert("RGB").save(path, quality=90)
    # The slide is tissue throughout, of which histolab's check for each tile would reject much.
    tiler = RandomTiler((int(size), int(size)), int(patches), check_tissue=False, suffix=".jpg")
    tiler.extract(Slide(path, output))
