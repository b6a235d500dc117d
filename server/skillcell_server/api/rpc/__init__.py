"""The gRPC surface: thin handlers that turn messages into calls on the parts that do the work."""
