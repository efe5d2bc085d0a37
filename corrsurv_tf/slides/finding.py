"""Which files are slides, whose they are, and which annotation file belongs to each."""

import collections
import dataclasses
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import openslide

from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.identifiers import Matching, is_barcode, is_normal, preferred
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import RUN_FILE
from corrsurv_tf.progress import log
from corrsurv_tf.slides import annotation_files

_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".jp2")
_SLIDES = (
    *(".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".avs", ".dcm"),
    *(".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff", *_IMAGES),
)
_ENDINGS = "|".join(suffix[1:] for suffix in (".ome", *_SLIDES, *annotation_files.SUFFIXES))
_ENDING = re.compile(rf"^\.+|(\.({_ENDINGS}))+$", re.IGNORECASE)
_NOT_THE_SCAN = re.compile(r"(^|_)(label|macro|thumb|thumbnail)$")


@dataclasses.dataclass(frozen=True)
class SlideFile:
    name: str
    """Unique in its cohort, and usable as a file's name."""
    path: Path
    patient: str
    annotations: tuple[Path, ...] = ()
    left_out: str = ""
    """Why the slide is not to be tiled, if it is not."""


def find_slides(slides: Path, annotations: Path | None, matching: Matching) -> list[SlideFile]:
    """The slides at or under `slides`, in order of name."""
    paths = _named_slides(slides)
    drawn = _paired(paths, annotations) if annotations else {}
    files, samples = [], {}
    for name, path in sorted(paths.items()):
        sample = _sample(matching, name, path)
        reason = ""
        if is_normal(sample or name):
            reason = "normal tissue"
        elif annotations and name not in drawn:
            reason = "no annotation file has its name"
        elif sample is None:
            reason = "neither the map nor the pattern of patients has its name"
        else:
            samples[name] = sample
        patient = matching.patient(sample) if sample else ""
        files.append(SlideFile(name, path, patient, tuple(drawn.get(name, ())), reason))
    usable = list(samples.values())
    best = preferred(usable, list(matching.patients(usable)), [matching.kinds.get(s, "") for s in usable])
    lesser = {name for name, keep in zip(samples, best, strict=True) if not keep}
    reason = "not among its patient's best tumour slides: primary, then diagnostic"
    return [dataclasses.replace(file, left_out=reason) if file.name in lesser else file for file in files]


def _sample(matching: Matching, name: str, path: Path) -> str | None:
    """The form of a slide's name that tells its patient.

    None where the user gave a rule and it misses, because a guess could put one patient in two folds.
    """
    forms = [name, _stem(path), path.name]
    known = [form for form in forms if form in matching.samples]
    known += [form for form in forms if matching.pattern and re.search(matching.pattern, form)]
    known += [form for form in forms if is_barcode(form)]
    return next(iter(known), None if matching.samples or matching.pattern else name)


def _stem(path: Path) -> str:
    return _ENDING.sub("", path.name).strip() or "slide"


def _files(root: Path, suffixes: Collection[str]) -> list[Path]:
    """`root` itself, or the files under it, except hidden ones and the results of earlier runs."""
    if not root.exists():
        raise InputError(f"{root}: there is no such file or folder.")
    if not root.is_dir():
        return [root]
    found, seen = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if Path(folder).resolve() in seen:
            folders.clear()
            continue
        seen.add(Path(folder).resolve())
        ours = ("patches", "overviews", "records", "patches.csv", "slides.csv") if RUN_FILE in names else ()
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in ours)
        found += [Path(folder, name) for name in sorted(names) if name[0] != "." and name not in ours]
    return [path for path in found if path.suffix.lower() in suffixes and path.name != RUN_FILE]


def _named_slides(root: Path) -> dict[str, Path]:
    paths = _files(root, _SLIDES)
    if root.is_dir():
        with_parts = {path.parent for path in paths if path.suffix.lower() == ".vms"}  # whose parts are JPEGs
        pictures = {path for path in paths if path.suffix.lower() in (*_IMAGES, ".tif", ".tiff")}
        if extras := sorted(path for path in pictures if _NOT_THE_SCAN.search(key(_stem(path)))):
            log.info(f"Labels, macro images and thumbnails are not read: {examples(p.name for p in extras)}.")
        parts = {path for path in pictures if path.suffix.lower() == ".jpg" and path.parent in with_parts}
        paths = sorted(set(paths) - parts - set(extras))
    if not paths:
        raise InputError(f"{root}: holds no slides. Their names end in {examples(_SLIDES, most=30)}.")
    named = _dicom_slides([path for path in paths if path.suffix.lower() == ".dcm"])
    named += [(_stem(path), path) for path in paths if path.suffix.lower() != ".dcm"]
    counts = collections.Counter(name.casefold() for name, _ in named)
    slides: dict[str, tuple[str, Path]] = {}
    for name, path in named:
        if counts[name.casefold()] > 1:  # such as patient1/HE.svs and patient2/HE.svs
            name = "_".join([*path.parent.relative_to(root).parts, name])
        if (other := slides.setdefault(name.casefold(), (name, path))[1]) != path:
            raise InputError(f"{path} and {other.name}: two slides have one name. Rename or move one.")
    return dict(slides.values())


def _dicom_slides(paths: list[Path]) -> list[tuple[str, Path]]:
    """One file of each slide. Its levels are separate files, and it is named after a folder of its own."""
    series = collections.defaultdict(list)
    for path in paths:
        try:
            with openslide.OpenSlide(path) as slide:
                series[path.parent, slide.properties["dicom.SeriesInstanceUID"]].append(path)
        except (openslide.OpenSlideError, KeyError):  # it is reported when it is tiled
            series[path.parent, path.name].append(path)
    per_folder = collections.Counter(folder for folder, _ in series)
    return [
        (folder.resolve().name if per_folder[folder] == 1 and len(files) > 1 else _stem(files[0]), files[0])
        for (folder, _), files in series.items()
    ]


def _paired(slides: dict[str, Path], root: Path) -> dict[str, list[Path]]:
    files = _files(root, annotation_files.SUFFIXES)
    if len(slides) == len(files) == 1:
        return {next(iter(slides)): files}
    whole, barcodes = collections.defaultdict(list), collections.defaultdict(list)
    for name in slides:
        whole[key(name)].append(name)
        if is_barcode(name):  # the GDC adds a dot and an identifier, which annotation files often lack
            barcodes[key(name.partition(".")[0])].append(name)
    index = barcodes | whole
    exact: dict[str, list[Path]] = {}
    loose: dict[str, list[Path]] = {}
    strays = []
    for file in files:
        stem = _stem(file)
        forms = [stem, f"{file.parent.name}_{stem}", stem.partition(".")[0] * is_barcode(stem)]
        close = [stem] if stem in slides else _only_match(index, list(map(key, forms)))
        near = close or _only_match(index, _without_words(key(stem)))
        if near:
            (exact if close else loose).setdefault(near[0], []).append(file)
        else:
            strays.append(file.name)
    if not exact and not loose:
        raise InputError(
            f"{root}: no annotation file is named after a slide. Give each its slide's name.\n"
            f"Slides: {examples(slides)}\nAnnotation files: {examples(strays) or 'none'}"
        )
    if strays:
        log.info(f"Annotation files without a slide: {examples(strays)}.")
    return loose | exact


def _only_match(index: dict[str, list[str]], forms: Sequence[str]) -> list[str]:
    return next((index[form] for form in forms if len(index.get(form, ())) == 1), [])


def _without_words(name: str) -> list[str]:
    """Shorter and shorter forms of `qupath_case7_annotations`. Numbers and letters, as in `case7_B`, stay."""
    parts = name.split("_")
    words = [part.isalpha() and len(part) > 2 for part in parts]
    spans = [(i, j) for i in range(len(parts)) for j in range(i + 1, len(parts) + 1)]
    return sorted(("_".join(parts[i:j]) for i, j in spans if all(words[:i] + words[j:])), key=len)[::-1]
