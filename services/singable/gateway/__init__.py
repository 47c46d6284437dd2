"""The service around an `Engine`. Only `rpc/` and `serving.py` know of gRPC."""
