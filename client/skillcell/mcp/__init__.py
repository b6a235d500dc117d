"""The MCP server: an agent's tools, built on the asyncio client. It never holds an operator's token.

`server` registers the tools of the three `*_tools` modules. An MCP client waits only about a minute,
so each tool runs its work as a job (`jobs`). A job that takes longer, or waits for a person, returns
a handle for the `resume` tool. `replies` gives every result the same shape, and splits long ones for
`read_more`. `workspace` decides which local files the tools may read and write.
"""
