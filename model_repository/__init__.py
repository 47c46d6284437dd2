"""Triton's templates. Being a package is what carries them in the wheel."""
