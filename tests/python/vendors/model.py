"""What a mock heard and what it says, in no vendor's format."""

import base64
import binascii
import json
import re
from dataclasses import dataclass, field


class Refusal(Exception):
    """A request that the real API would refuse."""


def require(condition, message):
    if not condition:
        raise Refusal(message)


def require_match(pattern, text, what):
    require(re.fullmatch(pattern, text), f"{what} {text!r} does not match {pattern}")


@dataclass
class Tool:
    name: str
    # None for a custom tool, whose input is free-form text.
    schema: dict | None
    description: str = ""
    namespace: str | None = None
    # Responses' `tool_search`, which has items of its own.
    is_search: bool = False


@dataclass
class Call:
    id: str | None
    name: str
    arguments: dict | str
    result: str | None = None


@dataclass
class Heard:
    model: str
    stream: bool
    system: list[str] = field(default_factory=list)
    user: list[str] = field(default_factory=list)
    assistant: list[str] = field(default_factory=list)
    images: list[tuple[str, bytes]] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    # How many of this vendor's own signatures came back.
    signatures: int = 0
    temperature: float | None = None
    max_tokens: int | None = None
    stop: list[str] = field(default_factory=list)
    schema: dict | None = None
    forced_tool: str | None = None
    reasons: bool = False
    compacts: bool = False

    def text(self):
        results = [call.result or "" for call in self.calls]
        return "\n".join(self.system + self.user + self.assistant + results)

    def add_text(self, role, text):
        places = {"user": self.user, "assistant": self.assistant}
        places.get(role, self.system).append(text)

    def add_image(self, media_type, data):
        require_match(r"image/(png|jpeg|gif|webp)", media_type, "the media type")
        try:
            self.images.append((media_type, base64.b64decode(data, validate=True)))
        except binascii.Error as error:
            raise Refusal(f"an image is not base64: {error}") from error

    def add_image_url(self, url):
        found = re.fullmatch(r"data:([^;]+);base64,(.*)", url)
        require(found, f"cannot download {url[:40]}")
        self.add_image(*found.groups())

    def add_tool(self, tool):
        names = [(other.namespace, other.name) for other in self.tools]
        require((tool.namespace, tool.name) not in names, f"two tools are {tool.name}")
        self.tools.append(tool)

    def add_call(self, id, name, arguments):
        is_new = id is None or all(call.id != id for call in self.calls)
        require(is_new, f"two calls have the id {id}")
        self.calls.append(Call(id, name, arguments))

    def open_calls(self):
        return [call for call in self.calls if call.result is None]

    def add_result(self, id, text):
        calls = [call for call in self.open_calls() if call.id == id]
        require(calls, f"the result for {id} follows no such call")
        calls[0].result = text

    def require_results(self):
        names = [call.id or call.name for call in self.open_calls()]
        require(not names, f"the calls {names} are not followed by their results")


@dataclass
class Usage:
    """`input` includes `cached`, and `output` includes `reasoning`."""

    input: int = 1200
    cached: int = 1000
    output: int = 50
    reasoning: int = 20


@dataclass
class Turn:
    text: str = ""
    thought: str = ""
    calls: list[tuple[Tool, dict | str]] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    is_cut: bool = False


def pieces(text):
    """Cuts text as a stream does, with no regard for words or escapes."""
    size = max(7, len(text) // 4)
    return [text[start : start + size] for start in range(0, len(text), size)]


def dump(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def parse_arguments(text):
    try:
        return json.loads(text)
    except ValueError as error:
        raise Refusal(f"a call's arguments are not JSON: {text!r}") from error
