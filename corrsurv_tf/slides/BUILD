load("//tools:python.bzl", "python_package")

python_package(
    name = "slides",
    deps = ["//corrsurv_tf/cohort"],
)
