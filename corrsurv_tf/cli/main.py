"""The `corrsurv` command: picks the verb, parses its flags, and turns bad input into a short message."""

import importlib
import io
import sys
import textwrap
from types import ModuleType

from absl import flags

from corrsurv_tf.errors import InputError, suggestion
from corrsurv_tf.runtime import claim_process

VERBS = (
    "check",
    "tile",
    "features",
    "train",
    "crossval",
    "evaluate",
    "predict",
    "explain",
    "export",
    "serve",
)
_HELP = {"help", "-h", "--help", "-help", "--helpfull"}


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' names may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    claim_process()
    sys.exit(main(sys.argv[1:]))


def main(arguments: list[str]) -> int:
    """Runs one command line and returns its exit status."""
    try:
        return _dispatch(arguments)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"Error: {error.filename}: {error.strerror}." if error.filename else error, file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return 130
    return 1


def program(verb: str) -> ModuleType:
    if verb not in VERBS:
        raise InputError(f'There is no verb "{verb}". {suggestion(verb, VERBS)}')
    return importlib.import_module(f"{__package__}.{verb}")


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in _HELP:
        print("Usage: corrsurv VERB [flags]\n\nSurvival prediction from slides and molecular profiles.\n")
        for verb in VERBS:
            print(f"  {verb:10}{str(program(verb).__doc__).splitlines()[0]}")
        print("\ncorrsurv VERB --help lists a verb's flags.")
        return 0
    verb, module = arguments[0], program(arguments[0])
    if _HELP.intersection(arguments[1:]) - {"help"}:
        print(f"Usage: corrsurv {verb} [flags]\n\n{str(module.__doc__).strip()}\n")
        for name in module.FLAGS:
            print(
                textwrap.fill(
                    f"  --{name:13} {flag_help(module.FLAGS[name])}", 100, subsequent_indent=" " * 18
                )
            )
        return 0
    _parse(module.FLAGS, arguments)
    return module.main() or 0


def flag_help(flag: flags.Flag) -> str:
    text = flag.help.split(";\n")[0]  # absl appends a line of its own to repeatable flags
    return f"{text} Default: {flag.default}." if flag.default else text


def _parse(values: flags.FlagValues, arguments: list[str]) -> None:
    verb = arguments[0]
    values.unparse_flags()
    try:
        _, *stray = values(arguments)
    except flags.UnrecognizedFlagError as error:
        known = [f"--{name}" for name in values]
        raise InputError(f"{verb} has no --{error.flagname}. {suggestion(error.flagname, known)}") from None
    except flags.Error as error:
        raise InputError(f"{error}\nSee: corrsurv {verb} --help") from None
    if stray:
        raise InputError(f'{verb} takes only flags, and got "{stray[0]}". See: corrsurv {verb} --help')
