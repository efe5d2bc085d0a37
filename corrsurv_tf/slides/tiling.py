"""A cohort's slides to one folder of patches: in parallel, resumably, and in shards."""

import collections
import contextlib
import csv
import dataclasses
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import cv2
import filelock

from corrsurv_tf.cohort.identifiers import Matching
from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import as_text, cache_folder, claim, digest, replacing, write_text
from corrsurv_tf.progress import log, progress
from corrsurv_tf.slides import records
from corrsurv_tf.slides.annotations import check_labels
from corrsurv_tf.slides.cutting import Cutter, earlier_record
from corrsurv_tf.slides.finding import SlideFile, find_slides
from corrsurv_tf.slides.overview import cohort_page
from corrsurv_tf.slides.records import Record

_MOST_WORKERS = 16  # by default; they are threads, and more would mostly wait for the interpreter


@dataclasses.dataclass(frozen=True)
class Job:
    """What is tiled, and how."""

    slides: Path
    annotations: Path | None = None
    settings: TilingSettings = dataclasses.field(default_factory=TilingSettings)
    matching: Matching = dataclasses.field(default_factory=Matching)

    def identity(self) -> dict[str, str]:
        """What two runs must share to write into one folder."""
        places = {"slides": self.slides, "annotations": self.annotations}
        return (
            {"command": "tile"}
            | {name: digest(path and path.resolve()) for name, path in places.items()}
            | {name: str(value) for name, value in self.settings.drawing().items()}
        )


def tile_cohort(
    job: Job,
    output: Path,
    shard: tuple[int, int] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> list[Record]:
    """Tiles the slides that `output` lacks. Unless this is shard (i, n), also writes the tables and page."""
    files = find_slides(job.slides, job.annotations, job.matching)
    _tell_left_out(files)
    wanted = [file for file in files if not file.left_out]
    if not wanted:
        raise InputError(f"{job.slides}: every slide was left out ({files[0].name}: {files[0].left_out}).")
    drawings = [path for file in wanted for path in file.annotations]
    check_labels(drawings, job.settings.labels, job.settings.exclude)
    if job.settings.labels and not job.annotations:
        raise InputError(
            f"{job.slides}: patches are to come from regions labelled {examples(job.settings.labels)}, "
            "and there are no annotations.\nGive annotations, or choose no labels to use all the tissue."
        )
    if shard:
        wanted = wanted[shard[0] :: shard[1]]
    with _holding(output, job, overwrite, shared=bool(shard)):
        done = {file.name: found for file in wanted if (found := earlier_record(file, job.settings, output))}
        if done:
            log.info(f"Already tiled: {len(done)} of {len(wanted)} slides.")
        if left := [file for file in wanted if file.name not in done]:
            done |= _tile_all(left, job.settings, output, workers)
        results = [done[file.name] for file in wanted]
        _tell_notes(results)
        if not shard:
            _write_tables(files, done, job.settings, output)
    return results


def cached_patches(job: Job) -> Path:
    """The `patches.csv` of `job`, whose slides are tiled into the cache if they are not there yet."""
    output = cache_folder() / "slides" / digest(job.identity(), job.settings.slide_mpp, vars(job.matching))
    with filelock.FileLock(output.with_suffix(".lock")):  # a second run on these slides waits for the first
        results = tile_cohort(job, output)
    log.info(f"To check the patches, open {output / records.PAGE}")
    require_patches(results, job.slides)
    return output / records.PATCH_TABLE


def require_patches(results: list[Record], slides: Path) -> None:
    if not any(record.corners for record in results):
        raise InputError(f"{slides}: no slide gave a patch, for the reasons above.")


@contextlib.contextmanager
def _holding(output: Path, job: Job, overwrite: bool, shared: bool) -> Iterator[None]:
    """Claims `output`. Shards hold it only long enough to agree on the job, and never delete each other's."""
    results = [records.PATCHES, records.OVERVIEWS, records.RECORDS]
    results += [records.PATCH_TABLE, records.SLIDE_TABLE, records.PAGE]
    for given in filter(None, (job.slides, job.annotations)):
        if any(given.resolve().is_relative_to(output.resolve() / name) for name in results):
            raise InputError(f"{given}: lies where the results go, under {output}. Choose another output.")
    # A run that gave no patch is followed by one with other settings, and has nothing to lose.
    ours = (output / records.PAGE).exists() and (output / records.RECORDS).exists()
    fruitless = ours and not any((output / records.PATCHES).glob("*/*.jpg"))
    with contextlib.ExitStack() as held:
        if shared and not output.is_file():
            held.enter_context(filelock.FileLock(output / ".shards.lock"))
        try:
            held.enter_context(claim(output, job.identity(), results, overwrite and not shared))
        except InputError:
            if not (overwrite or fruitless):
                raise
            held.enter_context(claim(output, job.identity(), results, overwrite=True))
        (output / records.RECORDS).mkdir(exist_ok=True)
        if shared:
            held.close()
        yield


def _tile_all(
    files: list[SlideFile], settings: TilingSettings, output: Path, workers: int | None
) -> dict[str, Record]:
    """Threads suffice, because decoding releases the interpreter, and they can share one slide's patches."""
    workers = workers or min(cv2.getNumberOfCPUs(), _MOST_WORKERS)
    done = {}
    with (
        progress(None, "Tiling", len(files) * settings.per_slide, "patch") as bar,
        _single_threaded_opencv(),
        ThreadPoolExecutor(workers) as readers,
        ThreadPoolExecutor(workers) as slides,
    ):
        cutter = Cutter(settings, output, readers, bar.update)
        try:
            for future in as_completed([slides.submit(cutter.tile, file) for file in files]):
                record = future.result()
                done[record.slide] = record
                bar.total -= settings.per_slide - len(record.corners)
                bar.set_description(f"Tiling, {len(done)} of {len(files)} slides done", refresh=False)
        finally:
            cutter.stop.set()
            slides.shutdown(cancel_futures=True)
    return done


@contextlib.contextmanager
def _single_threaded_opencv() -> Iterator[None]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def _tell_left_out(files: list[SlideFile]) -> None:
    by_reason = collections.defaultdict(list)
    for file in files:
        if file.left_out:
            by_reason[file.left_out].append(file.name)
    for reason, names in by_reason.items():
        log.info(f"Slides left out ({reason}): {examples(names)}.")


def _tell_notes(results: list[Record]) -> None:
    for record in results:
        if record.failed:
            log.warning(record.note)
        elif record.note:
            log.warning(f"{record.slide}: {record.note}")


def _write_tables(
    files: list[SlideFile], done: dict[str, Record], settings: TilingSettings, output: Path
) -> None:
    slides = [(file, done.get(file.name) or Record(file.name, note=file.left_out)) for file in files]
    patches = [
        (file.patient, records.patch_path(file.name, corner), file.name, *corner, record.extent, settings.mpp)
        for file, record in slides
        for corner in record.corners
    ]
    columns = ["patient_id", "path", "slide", "x", "y", "extent", "mpp"]
    _write_rows(output / records.PATCH_TABLE, [columns, *patches])
    rows = [
        (
            file.patient,
            file.name,
            len(record.corners),
            record.slide_mpp,
            record.note,
            str(file.path.resolve()),
        )
        for file, record in slides
    ]
    columns = ["patient_id", "slide", "patches", "slide_mpp", "note", "file"]
    _write_rows(output / records.SLIDE_TABLE, [columns, *rows])
    write_text(output / records.PAGE, cohort_page(slides, settings))


def _write_rows(path: Path, rows: Sequence[Sequence[object]]) -> None:
    """As `outputs.write_csv` does, but importing pandas takes longer than tiling a small slide."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(as_text, row) for row in rows)
