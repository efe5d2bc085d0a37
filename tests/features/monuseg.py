"""The nuclei of one MoNuSeg image (Kumar et al. 2017), scored against its annotators' outlines."""

import cv2
import numpy as np
from defusedxml import ElementTree
from PIL import Image
from skimage.draw import polygon

from corrsurv_tf.features.cellprofiler.measurements import at_working_resolution
from corrsurv_tf.features.cellprofiler.segmentation import find_nuclei, find_tissue
from corrsurv_tf.features.cellprofiler.stains import separate

STEM = "files/slides/TCGA-HT-8564-01Z-00-DX1"


def image_at(shared, mpp):
    side = round(1000 * 0.2525 / mpp)
    with Image.open(shared / f"{STEM}.tif") as image:
        return image.convert("RGB").resize((side, side))


def nuclei_of(image, mpp):
    rgb, mpp = at_working_resolution(image, mpp)
    stains = separate(rgb)
    return find_nuclei(stains, find_tissue(stains, mpp), mpp)


def dice_and_f1(shared, mpp):
    """Dice over pixels, and F1 over nuclei, where a match has an intersection over union above a half."""
    drawn = np.zeros((1000, 1000), int)
    for number, region in enumerate(ElementTree.parse(shared / f"{STEM}.xml").iter("Region"), 1):
        corners = np.array([[vertex.get("Y"), vertex.get("X")] for vertex in region.iter("Vertex")], float)
        drawn[polygon(*corners.T, drawn.shape)] = number
    found = nuclei_of(image_at(shared, mpp), mpp)
    found = cv2.resize(found, drawn.shape, interpolation=cv2.INTER_NEAREST_EXACT)
    both = np.zeros((drawn.max() + 1, found.max() + 1))
    np.add.at(both, (drawn, found), 1)
    either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
    matches = np.count_nonzero((2 * both > either)[1:, 1:])
    dice = 2 * both[1:, 1:].sum() / (np.count_nonzero(drawn) + np.count_nonzero(found))
    return dice, 2 * matches / (drawn.max() + found.max())
