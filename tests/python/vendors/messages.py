"""Anthropic's Messages. Beta fields need an `anthropic-beta` header."""

import pydantic
from anthropic.types import Message, RawMessageStreamEvent, message_create_params
from anthropic.types.beta import message_create_params as beta_create_params

from . import signatures
from .model import Heard, Tool, dump, pieces, require, require_match
from .shapes import Shapes

KEY_HEADER = "x-api-key"
# The SDK has dropped the sampling fields, which the older models still take.
SAMPLING = {"temperature": float, "top_p": float, "top_k": int}
SHAPES = Shapes(extra={"MessageCreateParamsBase": {"stream": bool, **SAMPLING}})
EVENT = pydantic.TypeAdapter(RawMessageStreamEvent)


def read(body, request):
    require(request.headers["anthropic-version"], "anthropic-version: header required")
    is_beta = request.headers["anthropic-beta"]
    params = beta_create_params if is_beta else message_create_params
    SHAPES.check(body, params.MessageCreateParamsBase)
    heard = Heard(body["model"], body.get("stream", False))
    heard.system += read_content(body.get("system") or [], heard)
    require(dump(body).count('"cache_control":{') <= 4, "more than 4 cache marks")
    for tool in body.get("tools", []):
        require_match(r"[a-zA-Z0-9_-]{1,128}", tool["name"], "the tool name")
        if (schema := tool.get("input_schema")) is not None:
            require(schema.get("type") == "object", "input_schema.type: not 'object'")
            is_plain = not {"oneOf", "anyOf", "allOf"} & set(schema)
            require(is_plain, "input_schema: no oneOf, anyOf or allOf at the top")
            heard.add_tool(Tool(tool["name"], schema, tool.get("description", "")))
    require(body["messages"], "messages: at least one is required")
    require(body["messages"][0]["role"] != "system", "messages.0: use `system`")
    turns = merged(body["messages"])
    for role, blocks in turns:
        read_turn(role, blocks, heard)
    heard.require_results()

    heard.temperature = body.get("temperature")
    require(0 <= (heard.temperature or 0) <= 1, "temperature: from 0 to 1")
    is_both = "temperature" in body and "top_p" in body
    require(not is_both, "temperature and top_p cannot both be specified")
    heard.max_tokens = body["max_tokens"]
    heard.stop = body.get("stop_sequences", [])
    heard.schema = (body.get("output_config", {}).get("format") or {}).get("schema")
    if heard.schema:
        is_closed = heard.schema.get("additionalProperties") is False
        require(is_closed, "output_config.format: additionalProperties must be false")
    heard.forced_tool = body.get("tool_choice", {}).get("name")
    require("tool_choice" not in body or body.get("tools"), "tool_choice: no tools")
    heard.reasons = body.get("thinking", {}).get("type") in ("enabled", "adaptive")
    if heard.reasons:
        check_thinking(body, turns)
    return heard


def check_thinking(body, turns):
    require(body.get("temperature", 1) == 1, "temperature must be 1 with thinking")
    require("top_k" not in body, "top_k must be unset with thinking")
    require(body.get("top_p", 1) >= 0.95, "top_p must be at least 0.95 with thinking")
    if (budget := body["thinking"].get("budget_tokens")) is None:
        return
    require(1024 <= budget < body["max_tokens"], "budget_tokens: 1024 to max_tokens")
    is_forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    require(not is_forced, "thinking may not be enabled when tool_choice forces a tool")
    opening = None
    for role, blocks in turns:
        if role == "user" and blocks[0]["type"] != "tool_result":
            opening = None
        elif role == "assistant":
            opening = opening or blocks[0]["type"]
    is_thought = opening in (None, "thinking", "redacted_thinking")
    require(is_thought, "with thinking, a tool loop must start with a thinking block")


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def merged(messages):
    """The API joins neighbours that have the same role."""
    turns = []
    for message in messages:
        require(message["content"], "messages must have non-empty content")
        if not turns or turns[-1][0] != message["role"]:
            turns.append((message["role"], []))
        turns[-1][1].extend(as_blocks(message["content"]))
    return turns


def read_turn(role, blocks, heard):
    if role != "user":
        heard.require_results()
    for block in blocks:
        kind = block["type"]
        if role == "user" and kind != "tool_result":
            heard.require_results()
        if kind in ("tool_use", "thinking", "redacted_thinking"):
            require(role == "assistant", f"a {kind} block in a {role} message")
        match kind:
            case "tool_use":
                require_match(r"[a-zA-Z0-9_-]+", block["id"], "tool_use.id")
                heard.add_call(block["id"], block["name"], block["input"])
            case "tool_result":
                require(role == "user", f"a tool_result block in a {role} message")
                texts = read_content(block.get("content") or [], heard)
                heard.add_result(block["tool_use_id"], "\n".join(texts))
            case "thinking":
                is_ours = block["signature"] == signatures.anthropic(block["thinking"])
                require(is_ours, f"invalid signature in a thinking block: {block}")
                heard.signatures += 1
            case "redacted_thinking":
                require(False, "invalid data in a redacted_thinking block")
            case _:
                for text in read_content([block], heard):
                    heard.add_text(role, text)


def read_content(content, heard):
    blocks = as_blocks(content)
    for block in blocks:
        if block["type"] == "image":
            require(block["source"]["type"] == "base64", "cannot download an image")
            heard.add_image(block["source"]["media_type"], block["source"]["data"])
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    require(all(map(str.strip, texts)), "text blocks must have more than whitespace")
    return texts


def count(body, request, tokens):
    for key in ("max_tokens", "stream", "stop_sequences", "metadata", *SAMPLING):
        require(key not in body, f"{key}: unknown field")
    read(body | {"max_tokens": 128_000}, request)
    return {"input_tokens": tokens}


def error(status, message):
    kinds = {401: "authentication_error", 429: "rate_limit_error"}
    kind = kinds.get(status, "invalid_request_error" if status < 500 else "api_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def whole(turn, heard, serial, body):
    content = []
    if turn.thought:
        signature = signatures.anthropic(turn.thought)
        thinking = {"thinking": turn.thought, "signature": signature}
        content.append({"type": "thinking", **thinking})
    if turn.text:
        content.append({"type": "text", "text": turn.text})
    for index, (tool, arguments) in enumerate(turn.calls):
        call = {"id": f"toolu_mock{serial}{index}", "name": tool.name}
        content.append({"type": "tool_use", **call, "input": arguments})
    stop = "max_tokens" if turn.is_cut else "tool_use" if turn.calls else "end_turn"
    reply = {
        "id": f"msg_mock{serial}",
        "type": "message",
        "role": "assistant",
        "model": heard.model,
        "content": content,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {
            "input_tokens": turn.usage.input - turn.usage.cached,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": turn.usage.cached,
            "output_tokens": turn.usage.output,
        },
    }
    Message.model_validate(reply)
    return reply


def events(reply, body):
    def event(kind, **fields):
        EVENT.validate_python({"type": kind, **fields})
        return kind, dump({"type": kind, **fields})

    usage = reply["usage"]
    begun = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield event("message_start", message=reply | begun)
    yield "ping", dump({"type": "ping"})
    empty = {"text": "", "thinking": "", "signature": "", "input": {}}
    for index, block in enumerate(reply["content"]):
        opening = {key: empty.get(key, value) for key, value in block.items()}
        yield event("content_block_start", index=index, content_block=opening)
        for delta in deltas(block):
            yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    stop = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield event("message_delta", delta=stop, usage=usage)
    yield event("message_stop")


def deltas(block):
    kind = block["type"]
    if kind == "tool_use":
        for piece in ["", *pieces(dump(block["input"]))]:
            yield {"type": "input_json_delta", "partial_json": piece}
        return
    for piece in pieces(block[kind]):
        yield {"type": f"{kind}_delta", kind: piece}
    if kind == "thinking":
        yield {"type": "signature_delta", "signature": block["signature"]}
