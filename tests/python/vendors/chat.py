"""OpenAI's chat completions, with the `reasoning_content` of compatible servers."""

import re

from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParamsBase

from .model import Heard, Tool, dump, parse_arguments, pieces, require, require_match
from .shapes import Shapes

KEY_HEADER = "authorization"
NAME = r"[a-zA-Z0-9_-]{1,64}"
SHAPES = Shapes(
    extra={
        "CompletionCreateParamsBase": {"stream": bool | None},
        "ChatCompletionAssistantMessageParam": {"reasoning_content": str | None},
    }
)


def read(body, request):
    SHAPES.check(body, CompletionCreateParamsBase)
    heard = Heard(body["model"], bool(body.get("stream")))
    require(heard.stream or not body.get("stream_options"), "stream_options: no stream")
    require(body["messages"], "messages: empty array")
    require(body.get("tools") != [], "tools: empty array")
    for key in ("tool_choice", "parallel_tool_calls"):
        require(key not in body or "tools" in body, f"{key}: only allowed with tools")
    for tool in body.get("tools", []):
        # Compatible servers have no custom tools.
        require(tool["type"] == "function", "tools: only functions are supported")
        tool = tool["function"]
        require_match(NAME, tool["name"], "the tool name")
        schema = tool.get("parameters", {"type": "object"})
        require_openai_schema(schema, tool.get("strict"))
        heard.add_tool(Tool(tool["name"], schema, tool.get("description", "")))
    for message in body["messages"]:
        read_message(message, heard)
    heard.require_results()

    check_model(body, body.get("reasoning_effort"))
    heard.temperature = body.get("temperature")
    heard.max_tokens = body.get("max_completion_tokens") or body.get("max_tokens")
    stop = body.get("stop") or []
    heard.stop = [stop] if isinstance(stop, str) else stop
    require(len(heard.stop) <= 4, "stop: at most 4 sequences")
    heard.reasons = body.get("reasoning_effort") not in (None, "none")
    if output := body.get("response_format", {}).get("json_schema"):
        heard.schema = output["schema"]
        require_openai_schema(heard.schema, output.get("strict"))
    if isinstance(choice := body.get("tool_choice"), dict):
        heard.forced_tool = choice["function"]["name"]
    return heard


def check_model(body, effort):
    """OpenAI's reasoning models take fewer settings."""
    if re.match(r"gpt-[5-9]", body["model"]):
        require("max_tokens" not in body, "max_tokens: use max_completion_tokens")
        for key in ("temperature", "top_p", "stop"):
            require(key not in body or effort == "none", f"{key}: not with this model")


def require_openai_schema(schema, is_strict):
    require(schema.get("type") == "object", f"not an object's schema: {schema}")
    if is_strict:
        is_closed = schema.get("additionalProperties") is False
        require(is_closed, "a strict schema needs additionalProperties: false")
        is_whole = set(schema.get("required", [])) == set(schema.get("properties", {}))
        require(is_whole, "a strict schema must require every property")


def read_message(message, heard):
    role, content = message["role"], message.get("content")
    require(content is not None or "tool_calls" in message, "a message has no content")
    require(content != [], "content: empty array")
    parts = [{"text": content}] if isinstance(content, str) else content or []
    texts = [part["text"] for part in parts if "text" in part]
    if role == "tool":
        return heard.add_result(message["tool_call_id"], "\n".join(texts))
    heard.require_results()
    for text in texts:
        heard.add_text(role, text)
    for part in parts:
        if "image_url" in part:
            heard.add_image_url(part["image_url"]["url"])
    # DeepSeek and Kimi want it back in a tool loop, as the others want a signature.
    heard.signatures += bool(message.get("reasoning_content"))
    require(message.get("tool_calls") != [], "tool_calls: empty array")
    for call in message.get("tool_calls", []):
        require(call["type"] == "function", "tool_calls: only functions are supported")
        require_match(r".{1,40}", call["id"], "the call id")
        function = call["function"]
        require_match(NAME, function["name"], "the call's name")
        arguments = parse_arguments(function["arguments"])
        heard.add_call(call["id"], function["name"], arguments)


def error(status, message):
    kind = "invalid_request_error" if status < 429 else "server_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def whole(turn, heard, serial, body):
    message = {"role": "assistant", "content": turn.text or None, "refusal": None}
    if turn.thought:
        message["reasoning_content"] = turn.thought
    for index, (tool, arguments) in enumerate(turn.calls):
        function = {"name": tool.name, "arguments": dump(arguments)}
        # Kimi's ids look like this, and Anthropic's pattern refuses them.
        id = f"functions.call:{serial}{index}"
        call = {"id": id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    finish = "length" if turn.is_cut else "tool_calls" if turn.calls else "stop"
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish}
    usage = turn.usage
    reply = {
        "id": f"chatcmpl-mock{serial}",
        "object": "chat.completion",
        "created": 1767225600,
        "model": heard.model,
        "choices": [choice],
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        },
    }
    ChatCompletion.model_validate(reply)
    return reply


def events(reply, body):
    def chunk(choices, usage=None):
        chunk = reply | {"object": "chat.completion.chunk"}
        chunk |= {"choices": choices, "usage": usage}
        ChatCompletionChunk.model_validate(chunk)
        return None, dump(chunk)

    def delta(delta, finish=None):
        return chunk([{"index": 0, "delta": delta, "finish_reason": finish}])

    [choice] = reply["choices"]
    message = choice["message"]
    yield delta({"role": "assistant", "content": ""})
    for key in ("reasoning_content", "content"):
        for piece in pieces(message.get(key) or ""):
            yield delta({key: piece})
    for index, call in enumerate(message.get("tool_calls", [])):
        opening = {"index": index, "function": call["function"] | {"arguments": ""}}
        yield delta({"tool_calls": [call | opening]})
        for piece in pieces(call["function"]["arguments"]):
            more = {"index": index, "function": {"arguments": piece}}
            yield delta({"tool_calls": [more]})
    yield delta({}, choice["finish_reason"])
    if (body.get("stream_options") or {}).get("include_usage"):
        yield chunk([], reply["usage"])
    yield None, "[DONE]"
