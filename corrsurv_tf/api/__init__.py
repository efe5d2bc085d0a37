"""The verbs' jobs as Python functions, one module each."""
