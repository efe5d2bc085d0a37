load("//tools:python.bzl", "python_package")

python_package(
    name = "models",
    deps = ["//corrsurv_tf/layers"],
)
