load("//tools:python.bzl", "python_package")

python_package(
    name = "methods",
    deps = ["//corrsurv_tf/training"],
)
