"""A FastMCP proxy for the server at BACKEND_URL, as an ASGI app with no sessions and no event streams."""

import os

# FastMCP has an environment of its own, which the type checker does not see.
from fastmcp.server import create_proxy  # type: ignore[import-not-found, unused-ignore]

app = create_proxy(os.environ["BACKEND_URL"]).http_app(json_response=True, stateless_http=True)
