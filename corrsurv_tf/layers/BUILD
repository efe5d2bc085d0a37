load("//tools:python.bzl", "python_package")

python_package(
    name = "layers",
    deps = ["//corrsurv_tf:numerics"],
)
