"""SavedModel export, scoring with a local or served model, and a local server with TF Serving's REST API."""
