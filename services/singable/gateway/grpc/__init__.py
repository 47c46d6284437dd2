"""`singable.v1` over gRPC. `server.py` lists the methods."""
