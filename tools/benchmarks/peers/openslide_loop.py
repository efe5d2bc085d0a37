"""Random patches by read_region, with no check of any kind: OUTPUT SLIDE SIZE EXTENT PATCHES WORKERS."""

import multiprocessing
import random
import sys

import openslide
from PIL import Image


def work(output: str, path: str, size: int, extent: int, indexes: range) -> None:
    slide = openslide.OpenSlide(path)
    for index in indexes:
        draw = random.Random(index)
        x, y = (draw.randrange(side - extent) for side in slide.dimensions)
        patch: Image.Image = slide.read_region((x, y), 0, (extent, extent)).convert("RGB")
        if extent != size:
            patch = patch.reduce(extent // size)
        patch.save(f"{output}/{index}.jpg", quality=90)


if __name__ == "__main__":
    size, extent, patches, workers = map(int, sys.argv[3:])
    with multiprocessing.Pool(workers) as pool:
        shares = [range(worker, patches, workers) for worker in range(workers)]
        pool.starmap(work, [(*sys.argv[1:3], size, extent, share) for share in shares])
