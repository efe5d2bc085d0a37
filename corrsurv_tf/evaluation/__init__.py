"""How well methods predict patients whom they never saw: by cross-validation, or on another cohort."""
