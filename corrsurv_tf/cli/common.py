"""The flags that several verbs share."""

from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from corrsurv_tf.errors import InputError

if TYPE_CHECKING:
    from corrsurv_tf.config.study import Study


def define_study(values: flags.FlagValues, help_text: str = "The study file (YAML).") -> None:
    flags.DEFINE_string("config", None, help_text, flag_values=values)
    flags.DEFINE_multi_string(
        "set", [], "Overrides a setting, as dotted.key=value. Repeatable.", flag_values=values
    )


def define_output(values: flags.FlagValues, help_text: str) -> None:
    flags.DEFINE_string("output", None, help_text, flag_values=values)
    flags.DEFINE_bool("overwrite", False, "Replace another run's results.", flag_values=values)


def required(values: flags.FlagValues, name: str) -> str:
    if not values[name].value:
        raise InputError(f"--{name} is missing. {values[name].help}")
    return str(values[name].value)


def path(values: flags.FlagValues, name: str) -> Path:
    return Path(required(values, name)).expanduser()


def study(values: flags.FlagValues) -> "Study":
    from corrsurv_tf.config.loading import load_study

    return load_study(path(values, "config"), values.set)


def output_folder(values: flags.FlagValues, job: str) -> Path:
    """`--output`, or else a folder under `runs/` named after the study file and the `job`."""
    if values.output:
        return path(values, "output")
    return Path("runs") / f"{Path(values.config or 'demo').stem}-{job}".replace("/", "-")
