load("//tools:python.bzl", "python_package")

python_package(
    name = "training",
    deps = [
        "//corrsurv_tf/metrics",
        "//corrsurv_tf/models",
    ],
)
