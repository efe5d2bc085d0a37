load(":python.bzl", "python_package")

python_package(
    name = "tools",
    deps = ["//corrsurv_tf/cli"],
)
