"""Model definitions, training and export: everything that needs torch."""
