load("//tools:python.bzl", "python_binary", "python_library")

package(default_visibility = ["//visibility:public"])

python_library(
    name = "base",
    srcs = [
        "__init__.py",
        "__main__.py",
        "errors.py",
        "outputs.py",
        "progress.py",
        "runtime.py",
    ],
)

python_library(
    name = "numerics",
    srcs = [
        "baseline.py",
        "losses.py",
        "preprocessing.py",
    ],
    deps = ["//corrsurv_tf/cohort"],
)

python_library(
    name = "prepare",
    srcs = ["prepare.py"],
    deps = [
        "//corrsurv_tf/features",
        "//corrsurv_tf/methods",
        "//corrsurv_tf/slides",
    ],
)

[
    python_binary(
        name = verb,
        command = "corrsurv_tf " + verb,
        deps = ["//corrsurv_tf/cli"],
    )
    for verb in "check tile features train crossval evaluate predict explain export serve".split(" ")
]
