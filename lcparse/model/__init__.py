"""What all models share. A model supplies a `definition`, and inherits the rest from `base`."""
