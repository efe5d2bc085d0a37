load("//tools:python.bzl", "python_package")

python_package(
    name = "evaluation",
    deps = [
        "//corrsurv_tf/methods",
        "//corrsurv_tf/serving",
    ],
)
