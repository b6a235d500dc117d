"""The skillcell client: the Python API, the CLI, the MCP server and the gRPC stubs.

A skill is a folder with a script. The client reads that folder (`skills`) and sends it to a server,
which runs it in a cell and streams back the result. `client.Client` and `aio.AsyncClient` make those
calls, with `rpc` holding what they share and `v1` the generated stubs. `cli` and `mcp` are front ends
to them. With no address set, `local` starts a server on this machine. Every failure is an
`errors.SkillcellError` with a stable reason. The server imports this package, never the reverse.
"""

__version__ = "0.1.0"
