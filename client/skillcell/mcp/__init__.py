"""The MCP server: an agent's tools over the asyncio client. It never holds an operator's token."""
