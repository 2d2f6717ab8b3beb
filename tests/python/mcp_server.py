"""An MCP server for one call, on standard input and output. It gives JSON inside a string."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"key": {"type": "string"}}}
TOOL = {"name": "lookup", "description": "Looks a key up.", "inputSchema": SCHEMA}
FOUND = json.dumps({"stdout": "colour:\nultramarine", "note": "群青"})

for line in sys.stdin:
    call = json.loads(line)
    results = {
        "initialize": {
            "protocolVersion": (call.get("params") or {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "paints", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": FOUND}]},
    }
    if "id" in call:
        answer = {"error": {"code": -32601, "message": "no such method"}}
        if call["method"] in results:
            answer = {"result": results[call["method"]]}
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
    # Codex waits two seconds for a server that outlives it.
    if call["method"] == "tools/call":
        break
