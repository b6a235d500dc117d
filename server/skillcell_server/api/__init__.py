"""The ways in: gRPC (`rpc`), the operator's web page (`console`) and a socket for scripts started by hand.

Each one checks the caller's token, turns a request into a call on the same `Services`, and turns the answer
back. What a token allows is asked of `policy`. `peers` passes a call on to the replica that holds its run or
browse.
"""
