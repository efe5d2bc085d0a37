load("//tools:python.bzl", "python_package")

python_package(
    name = "cohort",
    deps = ["//corrsurv_tf/config"],
)
