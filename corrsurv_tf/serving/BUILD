load("//tools:python.bzl", "python_package")

python_package(
    name = "serving",
    deps = ["//corrsurv_tf/models"],
)
