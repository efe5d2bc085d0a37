load("//tools:python.bzl", "python_package")

python_package(
    name = "features",
    deps = ["//corrsurv_tf/models"],
)
