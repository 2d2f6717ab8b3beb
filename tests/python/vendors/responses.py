"""OpenAI's Responses, with nothing stored between requests."""

import itertools

import pydantic
from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsBase

from .chat import KEY_HEADER, NAME, check_model, error, require_openai_schema
from .model import (
    Heard,
    Tool,
    dump,
    parse_arguments,
    pieces,
    require,
    require_match,
)
from .shapes import Shapes
from .signatures import seal, unseal

__all__ = ["KEY_HEADER", "count", "error", "events", "read", "whole"]

# Codex's own requests, and the examples in the API's reference, show these.
SHAPES = Shapes(
    optional={
        "FunctionToolParam": ["strict", "parameters"],
        "ResponseInputImageParam": ["detail"],
        "ResponseOutputMessageParam": ["id", "status", "type"],
        "ResponseOutputTextParam": ["annotations"],
        "ResponseReasoningItemParam": ["id"],
    },
    extra={
        "ResponseCreateParamsBase": {"stream": bool | None, "client_metadata": dict},
        "Message": {"id": str},
        "ResponseReasoningItemParam": {"content": list | None},
        "ResponseCustomToolCallParam": {"status": str},
        "ResponseCustomToolCallOutputParam": {"name": str},
        "WebSearchToolParam": {"search_content_types": list},
    },
)
# Codex puts this on every item for a provider named OpenAI.
PRIVATE = "internal_chat_message_metadata_passthrough"
ID_PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "function_call": "fc",
    "custom_tool_call": "ctc",
}
EVENT = pydantic.TypeAdapter(ResponseStreamEvent)


def read(body, request):
    require(items := body.get("input"), "input: required")
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    items = [{key: item[key] for key in item if key != PRIVATE} for item in items]
    SHAPES.check(body | {"input": items}, ResponseCreateParamsBase)
    heard = Heard(body["model"], bool(body.get("stream")))
    require(not body.get("previous_response_id"), "previous_response_id: not found")
    if body.get("instructions"):
        heard.system.append(body["instructions"])
    read_tools(body.get("tools", []), heard)
    for item in items:
        read_item(item, heard)
    heard.require_results()

    effort = (body.get("reasoning") or {}).get("effort")
    check_model(body, effort)
    heard.temperature = body.get("temperature")
    heard.max_tokens = body.get("max_output_tokens")
    require((heard.max_tokens or 16) >= 16, "max_output_tokens: at least 16")
    heard.reasons = effort not in (None, "none")
    output = body.get("text", {}).get("format", {})
    if "schema" in output:
        heard.schema = output["schema"]
        require_openai_schema(heard.schema, output.get("strict"))
    if isinstance(choice := body.get("tool_choice"), dict):
        heard.forced_tool = choice.get("name")
    return heard


def read_tools(tools, heard, namespace=None):
    for tool in tools:
        kind, about = tool["type"], tool.get("description") or ""
        if "name" in tool:
            require_match(NAME, tool["name"], "the tool name")
        if kind == "namespace":
            read_tools(tool["tools"], heard, tool["name"])
        elif kind == "custom":
            heard.add_tool(Tool(tool["name"], None, about, namespace))
        elif kind == "function":
            schema = tool.get("parameters") or {"type": "object"}
            require_openai_schema(schema, tool.get("strict"))
            heard.add_tool(Tool(tool["name"], schema, about, namespace))
        elif kind == "tool_search":
            heard.add_tool(Tool(kind, tool["parameters"], about, is_search=True))


def read_item(item, heard):
    kind = item.get("type", "message")
    if item.get("id"):
        pattern = ID_PREFIXES.get(kind, "") + r"[\w-]{1,61}"
        require_match(pattern, item["id"], f"the id of a {kind}")
    if "call_id" in item:
        require_match(r".{1,64}", item["call_id"], "the call id")
    if kind.endswith("_call") and "name" in item:
        require_match(NAME, item["name"], "the call's name")
    match kind:
        case "message":
            is_parts = isinstance(item["content"], list)
            kinds = [part["type"] for part in item["content"]] if is_parts else []
            is_misplaced = item["role"] == "assistant" and "input_text" in kinds
            require(not is_misplaced, "an assistant's text must be output_text")
            for text in read_content(item["content"], heard):
                heard.add_text(item["role"], text)
        case "function_call":
            arguments = parse_arguments(item["arguments"])
            heard.add_call(item["call_id"], item["name"], arguments)
        case "custom_tool_call":
            heard.add_call(item["call_id"], item["name"], item["input"])
        case "tool_search_call":
            heard.add_call(item["call_id"], "tool_search", item["arguments"])
        case "function_call_output" | "custom_tool_call_output":
            texts = read_content(item["output"], heard)
            heard.add_result(item["call_id"], "\n".join(texts))
        case "tool_search_output":
            heard.add_result(item["call_id"], "")
            read_tools(item["tools"], heard)
        case "additional_tools":
            read_tools(item["tools"], heard)
        case "reasoning":
            require(item.get("encrypted_content"), "a reasoning item was not found")
            unseal(item["encrypted_content"])
            heard.signatures += 1
        case "compaction":
            heard.user.append(unseal(item["encrypted_content"]))
        case "compaction_trigger":
            heard.compacts = True


def read_content(content, heard):
    if isinstance(content, str):
        return [content]
    for part in content:
        if part["type"] == "input_image":
            heard.add_image_url(part["image_url"])
    return [part["text"] for part in content if "text" in part]


def count(body, request, tokens):
    for key in ("stream", "store", "include", "temperature", "max_output_tokens"):
        require(key not in body, f"{key}: unknown field")
    read(body, request)
    return {"object": "response.input_tokens", "input_tokens": tokens}


def output_items(turn, heard, serial, body):
    if heard.compacts:
        sealed = seal(turn.text)
        yield {"id": f"cmp_{serial}", "type": "compaction", "encrypted_content": sealed}
        return
    if turn.thought:
        summary = [{"type": "summary_text", "text": turn.thought}]
        item = {"id": f"rs_mock{serial}", "type": "reasoning", "summary": summary}
        is_asked = "reasoning.encrypted_content" in (body.get("include") or [])
        if is_asked or body.get("store") is False:
            item["encrypted_content"] = seal(turn.thought)
        yield item
    if turn.text:
        yield {
            "id": f"msg_mock{serial}",
            "type": "message",
            "status": "incomplete" if turn.is_cut else "completed",
            "role": "assistant",
            "content": [{"type": "output_text", "text": turn.text, "annotations": []}],
        }
    for index, (tool, arguments) in enumerate(turn.calls):
        if tool.is_search:
            prefix, item = "tsc", {"type": "tool_search_call", "execution": "client"}
            item["arguments"] = arguments
        elif tool.schema is None:
            prefix, item = "ctc", {"type": "custom_tool_call", "name": tool.name}
            item["input"] = arguments
        else:
            prefix, item = "fc", {"type": "function_call", "name": tool.name}
            item["arguments"] = dump(arguments)
        if tool.namespace:
            item["namespace"] = tool.namespace
        id = f"mock{serial}{index}"
        ids = {"id": f"{prefix}_{id}", "call_id": f"call_{id}"}
        yield ids | item | {"status": "completed"}


def whole(turn, heard, serial, body):
    usage = turn.usage
    return {
        "id": f"resp_mock{serial}",
        "object": "response",
        "created_at": 1767225600,
        "status": "incomplete" if turn.is_cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if turn.is_cut else None,
        "model": heard.model,
        "output": list(output_items(turn, heard, serial, body)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.input,
            "input_tokens_details": {
                "cached_tokens": usage.cached,
                "cache_write_tokens": 0,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.input + usage.output,
        },
    }


def events(reply, body):
    numbers = itertools.count()

    def event(kind, **fields):
        event = {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}
        EVENT.validate_python(event)
        return event["type"], dump(event)

    begun = {"status": "in_progress", "incomplete_details": None, "usage": None}
    for kind in ("created", "in_progress"):
        yield event(kind, response=reply | begun | {"output": []})
    for index, item in enumerate(reply["output"]):
        yield event("output_item.added", output_index=index, item=emptied(item))
        for kind, fields in item_events(item):
            yield event(kind, item_id=item["id"], output_index=index, **fields)
        yield event("output_item.done", output_index=index, item=item)
    yield event(reply["status"], response=reply)


def emptied(item):
    empty = {"summary": [], "content": [], "input": "", "status": "in_progress"}
    if item["type"] == "function_call":
        empty["arguments"] = ""
    if item["type"] == "reasoning":
        item = {key: item[key] for key in item if key != "encrypted_content"}
    return {key: empty.get(key, value) for key, value in item.items()}


def item_events(item):
    def text_events(kind, key, text, **fields):
        for piece in pieces(text):
            yield f"{kind}.delta", {**fields, "delta": piece}
        yield f"{kind}.done", {**fields, key: text}

    def part_events(part_kind, text_kind, part, place, **fields):
        yield f"{part_kind}.added", {place: 0, "part": part | {"text": ""}}
        yield from text_events(text_kind, "text", part["text"], **{place: 0}, **fields)
        yield f"{part_kind}.done", {place: 0, "part": part}

    match item["type"]:
        case "reasoning":
            kinds = "reasoning_summary_part", "reasoning_summary_text"
            yield from part_events(*kinds, item["summary"][0], "summary_index")
        case "message":
            kinds, [part] = ("content_part", "output_text"), item["content"]
            yield from part_events(*kinds, part, "content_index", logprobs=[])
        case "function_call":
            kind, name = "function_call_arguments", item["name"]
            yield from text_events(kind, "arguments", item["arguments"], name=name)
        case "custom_tool_call":
            yield from text_events("custom_tool_call_input", "input", item["input"])
