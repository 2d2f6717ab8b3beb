"""The Gemini API, with Gemini 3's rule that a call comes back with its signature."""

import base64
import re

import pydantic
from google.genai import _common, types

from . import signatures
from .model import Heard, Refusal, Tool, dump, pieces, require, require_match

KEY_HEADER = "x-goog-api-key"
# What Google's docs say to send with a call that Gemini did not make.
PLACEHOLDERS = [
    spelling
    for word in (
        b"skip_thought_signature_validator",
        b"context_engineering_is_the_way_to_go",
    )
    for spelling in (word, base64.urlsafe_b64decode(word))
]
DATA = ("text", "inline_data", "file_data", "function_call", "function_response")


class Request(_common.BaseModel):
    """The package has the parts of a request, but not its body."""

    model: str | None = None
    contents: list[types.Content]
    system_instruction: types.Content | None = None
    tools: list[types.Tool] = pydantic.Field(default_factory=list)
    tool_config: types.ToolConfig | None = None
    safety_settings: list[types.SafetySetting] | None = None
    generation_config: types.GenerationConfig = types.GenerationConfig()


def parse(body):
    try:
        return Request.model_validate_json(dump(body))
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error


def read(body, request):
    body = parse(body)
    model, method = re.search(r"/models/(.+):(\w+)", request.path).groups()
    heard = Heard(model, method == "streamGenerateContent")
    require(not heard.stream or "alt=sse" in request.path, "the mock streams only SSE")
    if body.system_instruction:
        heard.system += [part.text for part in body.system_instruction.parts]
    for tool in body.tools:
        for one in tool.function_declarations or []:
            require_match(r"[a-zA-Z_][\w.:-]{0,63}", one.name, "the function name")
            schema = either_schema(one.parameters, one.parameters_json_schema)
            heard.add_tool(Tool(one.name, schema or {}, one.description or ""))
    require(body.contents, "contents is not specified")
    unsigned = []
    for content in body.contents:
        read_content(content, heard)
        calls = [part for part in content.parts if part.function_call]
        if calls and not calls[0].thought_signature:
            unsigned.append(calls[0].function_call.name)
        is_result = any(part.function_response for part in content.parts)
        if content.role != "model" and not is_result:
            unsigned.clear()
    require(not unsigned, f"the calls {unsigned} are missing a thought_signature")
    heard.require_results()
    read_config(body, heard)
    return heard


def read_config(body, heard):
    config = body.generation_config
    heard.temperature = config.temperature
    heard.max_tokens = config.max_output_tokens
    heard.stop = config.stop_sequences or []
    heard.schema = either_schema(config.response_schema, config.response_json_schema)
    is_json = config.response_mime_type == "application/json"
    require(is_json or not heard.schema, "a response schema needs application/json")
    if thinking := config.thinking_config:
        level, budget = thinking.thinking_level, thinking.thinking_budget
        require(level is None or budget is None, "both a thinking level and a budget")
        levels = (None, *types.ThinkingLevel.__members__.values())
        require(level in levels, f"no thinking level is {level}")
        heard.reasons = bool(level or budget)
    calling = body.tool_config and body.tool_config.function_calling_config
    require(not calling or heard.tools, "function calling is set with no functions")
    if calling and calling.mode == "ANY" and calling.allowed_function_names:
        heard.forced_tool = calling.allowed_function_names[0]


def either_schema(openapi, json_schema):
    if openapi is None:
        return json_schema
    require(json_schema is None, "a schema is given in both forms")
    check_schema(openapi)
    return openapi.model_dump(mode="json", by_alias=True, exclude_none=True)


def check_schema(schema):
    for key in ("additional_properties", "defs", "ref"):
        require(getattr(schema, key) is None, f"{key}: only Vertex AI has this field")
    require(schema.type != "ARRAY" or schema.items, "items: missing field")
    inner = [*(schema.properties or {}).values(), *(schema.any_of or []), schema.items]
    for one in filter(None, inner):
        check_schema(one)


def read_content(content, heard):
    require(content.role in (None, "user", "model"), f"no role is {content.role}")
    require(content.parts, "contents.parts must not be empty")
    is_model = content.role == "model"
    results = [part for part in content.parts if part.function_response]
    is_paired = len(results) == len(heard.open_calls())
    require(is_paired, "a turn needs as many responses as the last one had calls")
    for part in content.parts:
        data = [key for key in DATA if getattr(part, key) is not None]
        require(len(data) == 1, f"a part must have one kind of data, not {data}")
        if part.thought_signature and part.thought_signature not in PLACEHOLDERS:
            name = part.function_call.name if part.function_call else ""
            is_ours = part.thought_signature == base64.b64decode(
                signatures.google(name)
            )
            require(is_ours, f"corrupted thought signature on {name or data}")
            heard.signatures += 1
        if call := part.function_call:
            require(is_model, "a function call in a user's turn")
            heard.add_call(call.id, call.name, call.args or {})
        elif result := part.function_response:
            read_result(result, heard)
        elif blob := part.inline_data:
            heard.add_image(blob.mime_type, base64.b64encode(blob.data))
        elif part.text and not part.thought:
            heard.add_text("assistant" if is_model else "user", part.text)


def read_result(result, heard):
    calls = [call for call in heard.open_calls() if call.name == result.name]
    calls = [call for call in calls if call.id == result.id] or calls
    require(calls, f"the response of {result.name} follows no such call")
    require(result.response is not None, "function_response.response: required")
    calls[0].result = dump(result.response)
    for part in result.parts or []:
        blob = part.inline_data
        heard.add_image(blob.mime_type, base64.b64encode(blob.data))


def count(body, request, tokens):
    keys = set(body) - {"model"}
    is_known = keys in ({"contents"}, {"generateContentRequest"})
    require(is_known, f"{keys}: give contents or generateContentRequest")
    if inner := body.get("generateContentRequest"):
        require(inner.get("model"), "generateContentRequest.model: required")
    # Gemini CLI counts results without their calls, so only the shape is checked.
    parse(inner or body)
    return {"totalTokens": tokens}


def error(status, message):
    names = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}
    name = names.get(status, "INTERNAL")
    return {"error": {"code": status, "message": message, "status": name}}


def whole(turn, heard, serial, body):
    parts = [{"text": turn.thought, "thought": True}] if turn.thought else []
    if turn.text:
        parts.append({"text": turn.text})
    # No ids, and of several calls only the first is signed.
    for index, (tool, arguments) in enumerate(turn.calls):
        parts.append({"functionCall": {"name": tool.name, "args": arguments}})
        if index == 0:
            parts[-1]["thoughtSignature"] = signatures.google(tool.name)
    if turn.thought and not turn.calls:
        parts[-1]["thoughtSignature"] = signatures.google("")
    finish = "MAX_TOKENS" if turn.is_cut else "STOP"
    content, usage = {"parts": parts, "role": "model"}, turn.usage
    reply = {
        "candidates": [{"content": content, "finishReason": finish, "index": 0}],
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cached,
            "candidatesTokenCount": usage.output - usage.reasoning,
            "thoughtsTokenCount": usage.reasoning,
            "totalTokenCount": usage.input + usage.output,
        },
        "modelVersion": heard.model,
        "responseId": f"mock{serial}",
    }
    types.GenerateContentResponse.model_validate_json(dump(reply))
    return reply


def events(reply, body):
    def chunk(part, usage, **ending):
        candidate = {
            "content": {"parts": [part], "role": "model"},
            **ending,
            "index": 0,
        }
        return None, dump(reply | {"candidates": [candidate], "usageMetadata": usage})

    [candidate], usage = reply["candidates"], reply["usageMetadata"]
    prompt = usage["promptTokenCount"]
    so_far = {"promptTokenCount": prompt, "totalTokenCount": prompt}
    # The signature of a text comes last, on an empty part.
    last = {"text": ""}
    for part in map(dict, candidate["content"]["parts"]):
        if "text" not in part:
            yield chunk(part, so_far)
            continue
        if "thoughtSignature" in part:
            last["thoughtSignature"] = part.pop("thoughtSignature")
        for piece in pieces(part["text"]):
            yield chunk(part | {"text": piece}, so_far)
    yield chunk(last, usage, finishReason=candidate["finishReason"])
