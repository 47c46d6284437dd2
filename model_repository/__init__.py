"""Triton's templates, which `singable-export triton` completes for a profile and a target.

Being a package is what carries them in the wheel.
"""
