"""Which columns of a table become features, and their values. Views and covariates are read alike."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from corrsurv_tf.cohort import words
from corrsurv_tf.cohort.cells import key, value_key
from corrsurv_tf.cohort.contract import ViewContract
from corrsurv_tf.cohort.layout import Layout
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.errors import InputError, examples, suggestion
from corrsurv_tf.progress import log

_MOSTLY = 4  # words to a number. With fewer, a column is taken for numbers with faults in them


def read_features(
    layout: Layout, columns: Sequence[str] | None, categorical: Sequence[str], drop: Sequence[str] = ()
) -> tuple[TableView, list[str]]:
    """A row per sample, and notes. Words are read only in the columns that the user lists."""
    chosen, categorical = _required(layout, columns or ()), _required(layout, categorical)
    listed, dropped = {*chosen, *categorical}, set(_required(layout, drop))
    candidates = [name for name in chosen or layout.features if name not in dropped]
    # Leaving out plain columns of words first keeps the others on the quick path.
    unused = {*layout.metadata, *layout.worded()} - listed
    names = [name for name in candidates if name not in unused]
    values, is_word = layout.numbers(names)
    word_counts = np.count_nonzero(is_word, axis=0) if is_word.any() else np.zeros(len(names))
    levels: dict[str, tuple[str, ...]] = {}
    stages, notes = [], []
    for index, name in enumerate(names):
        if not (word_counts[index] or name in categorical or (name in listed and words.named_as_stage(name))):
            continue
        cells, notation = layout.text(name), layout.table.notation
        mostly_words = word_counts[index] > _MOSTLY * np.isfinite(values[:, index]).sum()
        if mostly_words and name not in listed:
            unused.add(name)
        elif words.is_stage(name, cells, notation):
            values[:, index], unknown = words.coded(cells, None, notation)
            stages.append(name)
            blank = f" No stage, and so blank: {examples(unknown)}." if unknown else ""
            notes.append(f'"{name}" is a tumour stage, read as the ordered number 1 to 4.{blank}')
        elif mostly_words or name in categorical:
            found = words.levels_of(name, cells, notation)
            values[:, index], _ = words.coded(cells, found, notation)
            levels |= {name: found} if found else {}
            notes.append(f'"{name}" is a category, with {len(found)} unordered levels.')
        elif word_counts[index]:
            raise _not_a_number(layout, name, is_word[:, index], "list it under categorical, ")
    if left := [name for name in candidates if name in unused]:
        notes.append(f"Words and metadata are not used unless listed under categorical: {examples(left)}.")
    kept = [index for index, name in enumerate(names) if name not in unused]
    if not kept:
        raise InputError(
            f"{layout.table.path}: none of its features has numbers: {examples(layout.features)}.\n"
            "List the features that are words under categorical, or say patients: rows or patients: columns."
        )
    values = values if len(kept) == len(names) else values[:, kept]
    return TableView(tuple(names[index] for index in kept), values, levels, tuple(stages)), notes


def read_expected(layout: Layout, view: str, expected: ViewContract) -> TableView:
    """A row per sample, with a model's features in its order and its codes for words."""
    found = _found(layout, expected.features)
    report_absent(
        str(layout.table.path), view, expected, [name for name in expected.features if name not in found]
    )
    worded = {*expected.levels, *expected.stages}
    numeric = [index for index, name in enumerate(expected.features) if name in found and name not in worded]
    names = [found[expected.features[index]] for index in numeric]
    values = np.full((len(layout.samples), len(expected.features)), np.nan, np.float32)
    values[:, numeric], is_word = layout.numbers(names)
    if is_word.any():
        index = int(is_word.any(axis=0).argmax())
        raise _not_a_number(layout, names[index], is_word[:, index], "")
    for name in sorted(worded & set(found)):
        codes, unknown = words.coded(
            layout.text(found[name]), expected.levels.get(name), layout.table.notation
        )
        values[:, expected.features.index(name)] = codes
        if unknown:
            known = examples(expected.levels.get(name, ["stages 1 to 4"]))
            log.warning(
                f'"{name}" has {examples(unknown)}, new to the model and counted as blank. It knows {known}.'
            )
    return dataclasses.replace(missing_table(expected, 0), values=values)


def missing_table(expected: ViewContract, patients: int) -> TableView:
    values = np.full((patients, len(expected.features)), np.nan, np.float32)
    return TableView(expected.features, values, expected.levels, expected.stages)


def report_absent(source: str, view: str, expected: ViewContract, absent: Sequence[str]) -> None:
    count = f"{len(absent)} of the {len(expected.features)} features"
    lacks = f'{source}: lacks {count} of the model\'s "{view}": {examples(absent, 10)}.'
    if len(absent) > len(expected.features) / 2:
        raise InputError(
            f"{lacks}\nCheck that it is the right file, and that its names are those of training."
        )
    if absent:
        log.warning(f"{lacks} They count as blank.")


def _found(layout: Layout, wanted: Sequence[str]) -> dict[str, str]:
    """The table's name for each wanted feature: the same, or the only one that is spelled nearly so."""
    found = {name: name for name in wanted if name in layout.features}
    for loosely in (value_key, key) if len(found) < len(wanted) else ():
        spellings: dict[str, list[str]] = {}
        for name in layout.features.keys() - found.values():
            spellings.setdefault(loosely(name), []).append(name)
        for name in wanted:
            if name not in found and len(spellings.get(loosely(name), ())) == 1:
                found[name] = spellings.pop(loosely(name))[0]
    return found


def _required(layout: Layout, wanted: Sequence[str]) -> list[str]:
    found = _found(layout, wanted)
    for name in wanted:
        if name not in found:
            raise InputError(
                f'{layout.table.path}: there is no feature "{name}". {suggestion(name, layout.features)}'
            )
    return list(dict.fromkeys(found[name] for name in wanted))


def _not_a_number(layout: Layout, feature: str, is_word: np.ndarray, other_fix: str) -> InputError:
    sample = int(is_word.argmax())
    cell = layout.text(feature)[sample]
    return InputError(
        f'{layout.table.path}, {layout.place(sample, feature)}: "{cell}" is not a number.\n'
        f'Correct it, {other_fix}or count it as blank by adding beside its path: blanks: ["{cell}"]'
    )
