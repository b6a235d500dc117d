"""The SDK's server, with what a model needs on top: a text-only form, and a word on unknown arguments."""

from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, Tool
from pydantic import ValidationError

from skillcell import __version__
from skillcell.mcp.replies import with_note


class ToolServer(MCPServer):
    """With `text_only` it sends no structured content, for which some clients drop the text and images."""

    def __init__(self, instructions: str, *, text_only: bool) -> None:
        super().__init__("skillcell", version=__version__, instructions=instructions, log_level="WARNING")
        self._text_only = text_only

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        if not self._text_only:
            return tools
        return [
            tool.model_copy(update={"input_schema": _short_schema(tool.input_schema), "output_schema": None})
            for tool in tools
        ]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        note = await self._note_on_unknown(name, arguments)
        try:
            result = await super().call_tool(name, arguments, context)
        except ToolError as error:
            if note and isinstance(error.__cause__, ValidationError):
                raise ToolError(f"note: {note}\n{error}") from error.__cause__
            raise
        if not isinstance(result, CallToolResult):
            return result
        result = with_note(result, note) if note else result
        return result.model_copy(update={"structured_content": None}) if self._text_only else result

    async def _note_on_unknown(self, name: str, arguments: dict[str, Any]) -> str:
        for tool in await super().list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := [key[:40] for key in arguments if key not in known]):
                return f"Ignored {', '.join(unknown[:5])}: {name} takes only {', '.join(known)}"
        return ""


def _short_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Without what tells a model nothing: titles, empty defaults, and null as a way to leave a value out."""
    properties = {}
    for name, given in schema["properties"].items():
        short = {k: v for k, v in given.items() if k != "title" and (k != "default" or v)}
        kinds = [kind for kind in short.get("anyOf", ()) if kind != {"type": "null"}]
        if len(kinds) == 1:
            del short["anyOf"]
            short |= kinds[0]
        properties[name] = short
    return {key: value for key, value in schema.items() if key != "title"} | {"properties": properties}
