"""`ligate mcp`: the linker's tools over standard input and output."""

import asyncio
import json
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ligate import __version__
from ligate.agent.linker import Linker
from ligate.agent.offers import OFFERED, carry_out
from ligate.errors import LigateError
from ligate.tools.actions import BadCall, parse_call


def serve(linker: Linker) -> None:
    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        definitions = (action.definition()["function"] for action in OFFERED)
        tools = [
            types.Tool(
                name=each["name"],
                description=each["description"],
                input_schema=each["parameters"],
                annotations=types.ToolAnnotations(read_only_hint=True),
            )
            for each in definitions
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            action = parse_call(request.name, json.dumps(request.arguments or {}), OFFERED)
            result = await asyncio.to_thread(carry_out, linker, action)
        except (BadCall, LigateError) as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        content = types.TextContent(text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[content], structured_content=result)

    async def run() -> None:
        server = Server(
            "ligate", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())
