"""Asks the proxy through the official clients: a job on each line in, what the client made of it out.

Streams go through each library's own accumulator. google-genai has none, so its parts are added up.
"""

import functools
import json
import sys

import anthropic
import openai
from google import genai
from google.genai import types

SCHEMA = {"type": "object", "properties": {"for": {"type": "string"}}}
TIMEOUT = 60


@functools.cache
def openai_client(url, key):
    return openai.OpenAI(
        base_url=f"{url}/v1", api_key=key, max_retries=0, timeout=TIMEOUT
    )


@functools.cache
def anthropic_client(url, key):
    return anthropic.Anthropic(
        base_url=url, api_key=key, max_retries=0, timeout=TIMEOUT
    )


@functools.cache
def gemini_client(url, key):
    options = types.HttpOptions(
        base_url=url, api_version="v1beta", timeout=TIMEOUT * 1000
    )
    return genai.Client(api_key=key, http_options=options)


def user_says(job):
    return [{"role": "user", "content": job["prompt"]}]


def chat(job):
    api = openai_client(job["url"], job["key"]).chat.completions
    request = {"model": job["model"], "messages": user_says(job)}
    if job["tools"]:
        functions = [{"name": name, "parameters": SCHEMA} for name in job["tools"]]
        request["tools"] = [
            {"type": "function", "function": function} for function in functions
        ]
    if job["stream"]:
        with api.stream(**request, stream_options={"include_usage": True}) as stream:
            reply = stream.until_done().current_completion_snapshot
    else:
        reply = api.create(**request)
    message = reply.choices[0].message
    calls = [(call.id, call.function) for call in message.tool_calls or []]
    return {
        "text": message.content or "",
        "reasoning": getattr(message, "reasoning_content", None) or "",
        "calls": [[id, call.name, json.loads(call.arguments)] for id, call in calls],
        "usage": reply.usage
        and [reply.usage.prompt_tokens, reply.usage.completion_tokens],
        "finish": reply.choices[0].finish_reason,
    }


def responses(job):
    api = openai_client(job["url"], job["key"]).responses
    request = {"model": job["model"], "input": job["prompt"]}
    if job["tools"]:
        tool = {"type": "function", "parameters": SCHEMA}
        request["tools"] = [{**tool, "name": name} for name in job["tools"]]
    reply = final_response(api, request) if job["stream"] else api.create(**request)
    calls = [item for item in reply.output if item.type == "function_call"]
    thoughts = [item for item in reply.output if item.type == "reasoning"]
    return {
        "text": reply.output_text,
        "reasoning": "".join(part.text for item in thoughts for part in item.summary),
        "calls": [
            [call.call_id, call.name, json.loads(call.arguments)] for call in calls
        ],
        "usage": reply.usage and [reply.usage.input_tokens, reply.usage.output_tokens],
        "finish": reply.status,
    }


def final_response(api, request):
    with api.stream(**request) as stream:
        events = list(stream)
        # The library hands these two to its caller and keeps no final response for them.
        if events[-1].type == "error":
            raise RuntimeError(events[-1].message)
        is_cut = events[-1].type == "response.incomplete"
        reply = events[-1].response if is_cut else stream.get_final_response()
    deltas = "".join(
        event.delta for event in events if event.type == "response.output_text.delta"
    )
    done = "".join(
        event.text for event in events if event.type == "response.output_text.done"
    )
    assert deltas == done == reply.output_text, (deltas, done, reply.output_text)
    return reply


def messages(job):
    api = anthropic_client(job["url"], job["key"]).messages
    request = {"model": job["model"], "messages": user_says(job)}
    if job["count"]:
        return {"tokens": api.count_tokens(**request).input_tokens}
    if job["tools"]:
        request["tools"] = [
            {"name": name, "input_schema": SCHEMA} for name in job["tools"]
        ]
    if job["stream"]:
        with api.stream(**request, max_tokens=99) as stream:
            assert [event.type for event in stream][-1] == "message_stop"
            reply = stream.get_final_message()
    else:
        reply = api.create(**request, max_tokens=99)
    blocks = reply.content
    return {
        "text": "".join(block.text for block in blocks if block.type == "text"),
        "reasoning": "".join(
            block.thinking for block in blocks if block.type == "thinking"
        ),
        "calls": [
            [one.id, one.name, one.input] for one in blocks if one.type == "tool_use"
        ],
        "usage": [reply.usage.input_tokens, reply.usage.output_tokens],
        "finish": reply.stop_reason,
    }


def gemini(job):
    api = gemini_client(job["url"], job["key"]).models
    request = {"model": job["model"], "contents": job["prompt"]}
    if job["count"]:
        return {"tokens": api.count_tokens(**request).total_tokens}
    request["config"] = {"automatic_function_calling": {"disable": True}}
    if job["tools"]:
        functions = [
            {"name": name, "parameters_json_schema": SCHEMA} for name in job["tools"]
        ]
        request["config"]["tools"] = [{"function_declarations": functions}]
    if job["stream"]:
        chunks = list(api.generate_content_stream(**request))
    else:
        chunks = [api.generate_content(**request)]
    candidates = [candidate for chunk in chunks for candidate in chunk.candidates or []]
    parts = [
        part for one in candidates if one.content for part in one.content.parts or []
    ]
    calls = [part.function_call for part in parts if part.function_call]
    reasons = [one.finish_reason.name for one in candidates if one.finish_reason]
    usage = chunks[-1].usage_metadata
    return {
        "text": "".join(part.text or "" for part in parts if not part.thought),
        "reasoning": "".join(part.text or "" for part in parts if part.thought),
        "calls": [[call.id, call.name, call.args] for call in calls],
        "usage": usage and [usage.prompt_token_count, usage.candidates_token_count],
        "finish": reasons[-1] if reasons else None,
    }


CLIENTS = {"chat": chat, "responses": responses, "messages": messages, "gemini": gemini}

for line in sys.stdin:
    job = json.loads(line)
    try:
        outcome = CLIENTS[job["client"]](job)
    except Exception as error:  # noqa: BLE001 - the test decides which failures are right
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        outcome = {"error": f"{type(error).__name__}: {error}", "status": status}
    print(json.dumps(outcome), flush=True)
