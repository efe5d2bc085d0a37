"""Python rules that download nothing themselves: pip installs the lock file, and launchers use it."""

def _environment_impl(ctx):
    python = ctx.which("python3") or fail("corrsurv needs python3 on the PATH.")
    ctx.watch(ctx.attr.lock)
    ctx.report_progress("Installing the lock file")
    result = ctx.execute([python, ctx.path(ctx.attr._script), ctx.path("venv"), ctx.path(ctx.attr.lock)], timeout = 3600)
    if result.return_code:
        fail(result.stderr)
    ctx.file("python", '#!/bin/sh\nexec "%s" "$@"\n' % ctx.path("venv/bin/python"))
    ctx.file("BUILD", 'exports_files(["python"])\n')

python_environment = repository_rule(
    implementation = _environment_impl,
    attrs = {"lock": attr.label(mandatory = True), "_script": attr.label(default = "//tools:environment.py")},
)

def _runfiles(ctx, files):
    return ctx.runfiles(files).merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps])

def _library_impl(ctx):
    return DefaultInfo(files = depset(ctx.files.srcs), runfiles = _runfiles(ctx, ctx.files.srcs))

python_library = rule(
    implementation = _library_impl,
    attrs = {"srcs": attr.label_list(allow_files = True), "deps": attr.label_list()},
)

def python_package(name, deps):
    """A library of everything in this folder, templates included."""
    python_library(
        name = name,
        srcs = native.glob(["**"], exclude = ["BUILD", "**/__pycache__/**"]),
        deps = deps,
        visibility = ["//visibility:public"],
    )

# Users' relative paths count from where they typed the command. Tests get no HOME from Bazel.
_LAUNCHER = """#!/usr/bin/env bash
root="${{RUNFILES_DIR:-$0.runfiles}}/{workspace}"
export PYTHONPATH="$root" HOME="${{HOME:-$TEST_TMPDIR}}"
cd "${{BUILD_WORKING_DIRECTORY:-.}}" && exec "$root/{python}" -P -m {command} "$@"
"""

def _program_impl(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    script = _LAUNCHER.format(workspace = ctx.workspace_name, python = ctx.file._python.short_path, command = ctx.attr.command)
    ctx.actions.write(launcher, script, is_executable = True)
    return DefaultInfo(executable = launcher, runfiles = _runfiles(ctx, [ctx.file._python]))

_PROGRAM_ATTRS = {
    "command": attr.string(mandatory = True, doc = "What follows `python -m`."),
    "deps": attr.label_list(),
    "_python": attr.label(default = "@environment//:python", allow_single_file = True),
}

python_binary = rule(implementation = _program_impl, attrs = _PROGRAM_ATTRS, executable = True)
python_test = rule(implementation = _program_impl, attrs = _PROGRAM_ATTRS, test = True)
