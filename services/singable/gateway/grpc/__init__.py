"""`singable.v1` over gRPC."""
