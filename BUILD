load("//tools:python.bzl", "python_library")

# What the tests read besides the code.
python_library(
    name = "project",
    srcs = glob([
        "*.md",
        "configs/**",
        "docs/**",
        "export/**",
        "pyproject.toml",
    ]),
    visibility = ["//tests:__pkg__"],
)
