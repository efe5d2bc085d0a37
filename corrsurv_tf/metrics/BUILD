load("//tools:python.bzl", "python_package")

python_package(
    name = "metrics",
    deps = ["//corrsurv_tf:base"],
)
