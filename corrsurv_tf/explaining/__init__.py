"""Why a trained model gives each patient their risk."""
