"""The gRPC services, one module for each service in proto/.

Every call first passes `access`, which verifies the token, requires an operator unless the handler is marked
`@agents_may_call`, and turns any exception into a status with a stable reason. `flow` bounds the messages
that a caller can keep in memory. `server` puts them together.
"""
