load("//tools:python.bzl", "python_package")

python_package(
    name = "config",
    deps = ["//corrsurv_tf:base"],
)
