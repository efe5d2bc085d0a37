load("//tools:python.bzl", "python_package", "python_test")

python_package(
    name = "sources",
    deps = [
        "//:project",
        "//tools",
    ],
)

# One target for each folder of tests, and for each file of tests beside the folders.
[
    python_test(
        name = part.removesuffix(".py"),
        size = "large",
        command = "pytest -p no:cacheprovider tests/" + part,
        deps = [":sources"],
    )
    for part in {path.split("/")[0]: None for path in glob(["**/test_*.py"])}
]
