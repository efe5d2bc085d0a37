"""One thin program per verb: its docstring is its help, `FLAGS` its flags, and `main` calls the API.

A verb imports the API inside `main`, so that `--help` is instant.
"""
