load("//tools:python.bzl", "python_package")

python_package(
    name = "explaining",
    deps = ["//corrsurv_tf/reporting"],
)
