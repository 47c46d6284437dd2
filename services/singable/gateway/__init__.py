"""The gRPC gateway."""
