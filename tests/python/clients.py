"""A conversation through each official client, and what the client made of each reply.

Streams go through each library's own accumulator. google-genai has none, so its parts are added up.
Each reply joins the history as its vendor's docs say, with whatever the client kept of it.
"""

import functools
import json
from dataclasses import dataclass, field

import anthropic
import openai
from google import genai
from google.genai import types
from samples import PNG, PNG_BASE64

TIMEOUT = 60
IMAGE_URL = f"data:image/png;base64,{PNG_BASE64}"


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


def given(**fields):
    return {key: value for key, value in fields.items() if value}


def outcome(ask):
    try:
        return ask()
    except Exception as error:  # noqa: BLE001 - the test decides which failures are right
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        return {"error": f"{type(error).__name__}: {error}", "status": status}


@dataclass
class Conversation:
    url: str
    key: str
    model: str
    stream: bool = False
    system: str | None = None
    # Each tool's schema, by its name.
    tools: dict = field(default_factory=dict)
    forced_tool: str | None = None
    reasons: bool = False
    temperature: float | None = None
    max_tokens: int | None = None
    stop: list | None = None
    schema: dict | None = None
    history: list = field(default_factory=list)


class Chat(Conversation):
    def say(self, text, image=False):
        picture = {"type": "image_url", "image_url": {"url": IMAGE_URL}}
        content = [{"type": "text", "text": text}, picture] if image else text
        self.history.append({"role": "user", "content": content})

    def answer(self, results):
        for (id, _, _), text in results:
            self.history.append({"role": "tool", "tool_call_id": id, "content": text})

    def request(self):
        def function(name, **more):
            return {"type": "function", "function": {"name": name, **more}}

        system = [{"role": "system", "content": self.system}] if self.system else []
        output = {"name": "answer", "schema": self.schema}
        return given(
            model=self.model,
            messages=system + self.history,
            tools=[function(name, parameters=one) for name, one in self.tools.items()],
            tool_choice=self.forced_tool and function(self.forced_tool),
            reasoning_effort=self.reasons and "medium",
            temperature=self.temperature,
            max_completion_tokens=self.max_tokens,
            stop=self.stop,
            response_format=self.schema
            and {"type": "json_schema", "json_schema": output},
        )

    def ask(self):
        api = openai_client(self.url, self.key).chat.completions
        if self.stream:
            usage = {"include_usage": True}
            with api.stream(**self.request(), stream_options=usage) as stream:
                reply = stream.until_done().current_completion_snapshot
        else:
            reply = api.create(**self.request())
        message, usage = reply.choices[0].message, reply.usage
        # The accumulator leaves a chunk's index in each call.
        unwanted = {"tool_calls": {"__all__": {"index"}}}
        self.history.append(message.model_dump(exclude_none=True, exclude=unwanted))
        calls = [(call.id, call.function) for call in message.tool_calls or []]
        details = usage and usage.prompt_tokens_details
        return {
            "text": message.content or "",
            "reasoning": getattr(message, "reasoning_content", None) or "",
            "calls": [[id, call.name, parsed(call.arguments)] for id, call in calls],
            "usage": usage and [usage.prompt_tokens, usage.completion_tokens],
            "cached": details and details.cached_tokens,
            "finish": reply.choices[0].finish_reason,
        }


def parsed(arguments):
    """Arguments that were cut short stay text."""
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


class Responses(Conversation):
    def say(self, text, image=False):
        picture = {"type": "input_image", "image_url": IMAGE_URL, "detail": "auto"}
        content = [{"type": "input_text", "text": text}, picture] if image else text
        self.history.append({"role": "user", "content": content})

    def answer(self, results):
        for (id, _, _), text in results:
            kind = "function_call_output"
            self.history.append({"type": kind, "call_id": id, "output": text})

    def request(self):
        def function(name, **more):
            return {"type": "function", "name": name, **more}

        first = self.history[0]["content"]
        is_one_text = len(self.history) == 1 and isinstance(first, str)
        output = {"type": "json_schema", "name": "answer", "schema": self.schema}
        return given(
            model=self.model,
            instructions=self.system,
            input=first if is_one_text else self.history,
            tools=[function(name, parameters=one) for name, one in self.tools.items()],
            tool_choice=self.forced_tool and function(self.forced_tool),
            reasoning=self.reasons and {"effort": "medium", "summary": "auto"},
            include=self.reasons and ["reasoning.encrypted_content"],
            temperature=self.temperature,
            max_output_tokens=self.max_tokens,
            text=self.schema and {"format": output},
        )

    def ask(self):
        api = openai_client(self.url, self.key).responses
        request = self.request()
        reply = final_response(api, request) if self.stream else api.create(**request)
        self.history += [item.model_dump(exclude_none=True) for item in reply.output]
        calls = [item for item in reply.output if item.type == "function_call"]
        thoughts = [item for item in reply.output if item.type == "reasoning"]
        usage = reply.usage
        details = usage and usage.input_tokens_details
        return {
            "text": reply.output_text,
            "reasoning": "".join(part.text for one in thoughts for part in one.summary),
            "calls": [[one.call_id, one.name, parsed(one.arguments)] for one in calls],
            "usage": usage and [usage.input_tokens, usage.output_tokens],
            "cached": details and details.cached_tokens,
            "finish": reply.status,
        }


def final_response(api, request):
    with api.stream(**request) as stream:
        events = list(stream)
        # The library hands these to its caller and keeps no final response for them.
        if events[-1].type == "error":
            raise RuntimeError(events[-1].message)
        if events[-1].type == "response.failed":
            raise RuntimeError(events[-1].response.error.message)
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


class Messages(Conversation):
    def say(self, text, image=False):
        source = {"type": "base64", "media_type": "image/png", "data": PNG_BASE64}
        blocks = [{"type": "text", "text": text}, {"type": "image", "source": source}]
        self.history.append({"role": "user", "content": blocks if image else text})

    def answer(self, results):
        blocks = [
            {"type": "tool_result", "tool_use_id": id, "content": text}
            for (id, _, _), text in results
        ]
        self.history.append({"role": "user", "content": blocks})

    def request(self):
        output = {"type": "json_schema", "schema": self.schema}
        return given(
            model=self.model,
            system=self.system,
            messages=self.history,
            tools=[{"name": k, "input_schema": v} for k, v in self.tools.items()],
            tool_choice=self.forced_tool and {"type": "tool", "name": self.forced_tool},
            thinking=self.reasons and {"type": "enabled", "budget_tokens": 2048},
            extra_body=given(temperature=self.temperature),
            stop_sequences=self.stop,
            output_config=self.schema and {"format": output},
        )

    def count(self):
        api = anthropic_client(self.url, self.key).messages
        return {"tokens": api.count_tokens(**self.request()).input_tokens}

    def ask(self):
        api = anthropic_client(self.url, self.key).messages
        request = self.request() | {"max_tokens": self.max_tokens or 4096}
        if self.stream:
            with api.stream(**request) as stream:
                assert [event.type for event in stream][-1] == "message_stop"
                reply = stream.get_final_message()
        else:
            reply = api.create(**request)
        self.history.append({"role": "assistant", "content": reply.content})

        def blocks(kind):
            return [block for block in reply.content if block.type == kind]

        usage = reply.usage
        cached = usage.cache_read_input_tokens or 0
        return {
            "text": "".join(block.text for block in blocks("text")),
            "reasoning": "".join(block.thinking for block in blocks("thinking")),
            "calls": [[one.id, one.name, one.input] for one in blocks("tool_use")],
            "usage": [usage.input_tokens + cached, usage.output_tokens],
            "cached": cached,
            "finish": reply.stop_reason,
        }


class Gemini(Conversation):
    def say(self, text, image=False):
        picture = types.Part.from_bytes(data=PNG, mime_type="image/png")
        self.history.append(types.UserContent([text, picture] if image else text))

    def answer(self, results):
        # The package's own helper, which gives a result no id.
        part = types.Part.from_function_response
        parts = [
            part(name=call[1], response={"output": text}) for call, text in results
        ]
        self.history.append(types.UserContent(parts))

    def config(self):
        # `parameters` goes out as an OpenAPI schema, with its types in capitals.
        functions = [{"name": k, "parameters": v} for k, v in self.tools.items()]
        forced = {"mode": "ANY", "allowed_function_names": [self.forced_tool]}
        thinking = {"include_thoughts": True, "thinking_budget": 2048}
        return given(
            automatic_function_calling={"disable": True},
            system_instruction=self.system,
            tools=functions and [{"function_declarations": functions}],
            tool_config=self.forced_tool and {"function_calling_config": forced},
            thinking_config=self.reasons and thinking,
            temperature=self.temperature,
            max_output_tokens=self.max_tokens,
            stop_sequences=self.stop,
            response_mime_type=self.schema and "application/json",
            response_json_schema=self.schema,
        )

    def count(self):
        api = gemini_client(self.url, self.key).models
        reply = api.count_tokens(model=self.model, contents=self.history)
        return {"tokens": reply.total_tokens}

    def ask(self):
        api = gemini_client(self.url, self.key).models
        request = given(model=self.model, contents=self.history, config=self.config())
        if self.stream:
            chunks = list(api.generate_content_stream(**request))
        else:
            chunks = [api.generate_content(**request)]
        candidates = [one for chunk in chunks for one in chunk.candidates or []]
        contents = [one.content for one in candidates if one.content]
        parts = [part for content in contents for part in content.parts or []]
        self.history.append(types.Content(role="model", parts=parts))
        calls = [part.function_call for part in parts if part.function_call]
        reasons = [one.finish_reason.name for one in candidates if one.finish_reason]
        usage = chunks[-1].usage_metadata
        output = usage and (usage.candidates_token_count, usage.thoughts_token_count)
        return {
            "text": "".join(part.text or "" for part in parts if not part.thought),
            "reasoning": "".join(part.text or "" for part in parts if part.thought),
            "calls": [[call.id, call.name, call.args] for call in calls],
            "usage": usage and [usage.prompt_token_count, sum(filter(None, output))],
            "cached": usage and usage.cached_content_token_count,
            "finish": reasons[-1] if reasons else None,
        }


CLIENTS = {"chat": Chat, "responses": Responses, "messages": Messages, "gemini": Gemini}
