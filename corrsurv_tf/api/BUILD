load("//tools:python.bzl", "python_package")

python_package(
    name = "api",
    deps = [
        "//corrsurv_tf:prepare",
        "//corrsurv_tf/explaining",
        "//corrsurv_tf/reporting",
    ],
)
