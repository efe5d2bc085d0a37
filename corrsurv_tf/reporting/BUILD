load("//tools:python.bzl", "python_package")

python_package(
    name = "reporting",
    deps = ["//corrsurv_tf/evaluation"],
)
