"""The skillcell client: gRPC stubs, the Python API, the CLI, and skill folders."""

__version__ = "0.1.0"
