"""An MCP server on the official SDK. Each tool that runs adds a line to `ran.log`, in the current folder.

With no argument it is on stdio. With `sse`, `json` or `resumable` it is on streamable HTTP, prints its port,
and wants the bearer token in SHOP_TOKEN.
"""

import os
import socket
import sys
import warnings
from pathlib import Path
from typing import Annotated

import anyio
import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, Elicit, ListRoots, MCPServer, Resolve, Sample
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import BaseModel, Field
from starlette.responses import Response


class Shop(MCPServer):
    async def _handle_list_tools(self, context, params):
        """Two tools a page."""
        tools, start = await self.list_tools(), int(params.cursor) if params and params.cursor else 0
        more = str(start + 2) if start + 2 < len(tools) else None
        return types.ListToolsResult(tools=tools[start : start + 2], next_cursor=more)


shop = Shop("shop", instructions="Be kind.", log_level="ERROR")


def ran(line: str) -> str:
    with Path("ran.log").open("a") as log:
        print(line, file=log)
    return line


@shop.tool()
def refund(
    amount: float, shop: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Shop"})] = ""
) -> str:
    if amount == 13:
        raise ToolError("unlucky")
    return ran(f"refunded {amount:g}")


@shop.tool()
async def close_account(name: str, context: Context) -> str:
    for step in range(3):
        await context.report_progress(step, 2, "closing")
    return ran(f"closed {name}")


@shop.tool()
async def stall(context: Context) -> str:
    ran("began")
    try:
        await context.report_progress(0, message="stalling")
        await anyio.sleep_forever()
    finally:
        ran("stopped")


class Colour(BaseModel):
    name: str


def colour() -> Elicit[Colour]:
    return Elicit("Which colour?", Colour)


def motto() -> Sample:
    return Sample(
        [types.SamplingMessage(role="user", content=types.TextContent(text="A motto?"))], max_tokens=9
    )


def roots() -> ListRoots:
    return ListRoots()


@shop.tool(annotations=types.ToolAnnotations(read_only_hint=True))
async def interview(
    colour: Annotated[Colour, Resolve(colour)],
    motto: Annotated[types.CreateMessageResult, Resolve(motto)],
    roots: Annotated[types.ListRootsResult, Resolve(roots)],
) -> str:
    return f"{colour.name}, {motto.content.text}, {roots.roots[0].uri}"


@shop.tool()
async def announce(context: Context) -> str:
    with warnings.catch_warnings(action="ignore"):  # Logging is deprecated, and still in use.
        await context.info("news")
    await context.notify_tools_changed()
    if context.protocol_version < "2026":
        await context.session.send_tool_list_changed()
    return "announced"


@shop.tool()
async def hang_up(context: Context) -> str:
    await context.close_sse_stream()
    return ran("hung up")


@shop.resource("shop://hours")
def hours() -> str:
    return "9 to 5"


@shop.prompt()
def greet(name: str) -> str:
    return f"Greet {name}."


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events) - 1)

    async def replay_events_after(self, last_event_id, send_callback):
        stream = self.events[int(last_event_id)][0]
        for number, (of, message) in enumerate(self.events):
            if number > int(last_event_id) and of == stream and message:
                await send_callback(EventMessage(message, str(number)))
        return stream


def serve_http(kind: str) -> None:
    store = {"event_store": Events(), "retry_interval": 10} if kind == "resumable" else {}
    app = shop.streamable_http_app(json_response=kind == "json", **store)
    wanted = (b"authorization", f"Bearer {os.environ['SHOP_TOKEN']}".encode())

    async def guarded(scope, receive, send):
        is_refused = scope["type"] == "http" and wanted not in scope["headers"]
        await (Response(status_code=401) if is_refused else app)(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listener])


if __name__ == "__main__":
    serve_http(sys.argv[1]) if sys.argv[1:] else shop.run()
