"""The verbs' jobs as Python functions, one module each, and `notebook`, the short way to call them."""
