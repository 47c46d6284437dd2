"""The service around an `Engine`: `grpc/` and `http/`, over shared lanes, keys and limits."""
