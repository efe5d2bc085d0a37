load("//tools:python.bzl", "python_package")

python_package(
    name = "cli",
    deps = ["//corrsurv_tf/api"],
)
