workspace(name = "corrsurv")

load("//tools:python.bzl", "python_environment")

python_environment(
    name = "environment",
    lock = "//:requirements.lock",
)
