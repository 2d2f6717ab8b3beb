"""Writes tests/recordings again, from the agents and the official clients against the mocks."""

import functools
import json
import re
import tempfile
from pathlib import Path

import agents
import editing
import losses
from clients import CLIENTS
from vendors.model import Turn
from vendors.server import KEY, Vendors, greeting

FOLDER = agents.ROOT / "tests/recordings"
AGENTS = [
    ("responses", "codex", "gpt-5.5"),
    ("responses", "codex", "gpt-6.2-sol"),
    ("messages", "claude", "claude-opus-5"),
    ("messages", "claude", "claude-haiku-4-5"),
    ("gemini", "gemini", "auto"),
    ("gemini", "gemini", "gemini-2.5-pro"),
]
PACKAGES = {
    "chat": "openai",
    "responses": "openai",
    "messages": "anthropic",
    "gemini": "google-genai",
}
# The places of the vendors' own prose, and the test for ours among it.
PROSE = {"text", "content", "output", "system", "instructions", "definition"}
OURS = re.compile(r"[Tt]he wall|ultramarine|^Using |^I need |^That is all")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}")
KEPT_TOOLS = 4


def cut(value, key, used):
    """Leaves the shape, without the vendors' prompts and most of the unused tools."""
    if isinstance(value, dict):
        return {name: cut(one, name, used) for name, one in value.items()}
    if isinstance(value, list):
        if key in ("tools", "functionDeclarations"):
            value = [
                tool
                for index, tool in enumerate(value)
                if index < KEPT_TOOLS or tool.get("name") in used or "name" not in tool
            ]
        return [cut(one, key, used) for one in value]
    if not isinstance(value, str):
        return value
    value = re.sub(r"(?s)\s*<system-reminder>.*</system-reminder>\s*", "", value)
    is_prose = key in PROSE and (len(value) > 60 or not value)
    is_ours = OURS.search(value) and len(value) < 400
    return f"({key} cut)" if key == "description" or is_prose and not is_ours else value


def save_request(format, name, body, home=None):
    if home:
        text = json.dumps(body).replace(str(home), "/home/user")
        used = set(re.findall(r'"name": "([^"]+)"', json.dumps(without_tools(body))))
        text = json.dumps(cut(json.loads(text), None, used))
        serials = {}

        def renumber(found):
            serial = serials.setdefault(found[0], len(serials))
            return re.sub(r"\w", "0", found[0])[:-2] + f"{serial:02}"

        body = json.loads(UUID.sub(renumber, text))
    text = json.dumps(body, ensure_ascii=False, indent=1)
    save(f"requests/{format}/{name}.json", f"{text}\n")


def without_tools(body):
    return {key: value for key, value in body.items() if key != "tools"}


def save(name, text):
    (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / name).write_bytes(text.encode())


def record_agent(vendors, format, agent, model):
    found, home = editing.edit(vendors, agent, vendors.url, KEY, model)
    assert not found, found
    # A later request of the same kind holds the earlier ones.
    kinds, kind = {}, "loop"
    for one in vendors.exchanges:
        if one.is_count:
            kinds["count"] = one.body
        elif one.heard.schema:
            kinds["router"] = one.body
        elif one.heard.compacts:
            kinds, kind = {"compaction": one.body}, "compacted"
        else:
            kinds[kind] = one.body
    for kind, body in kinds.items():
        save_request(format, f"{agent}.{model}.{kind}", body, home)


def record_context_command(vendors, model="claude-opus-5"):
    with tempfile.TemporaryDirectory() as home:
        home = Path(home).resolve()
        (home / "project").mkdir()
        vendors.play(greeting)
        agents.run("claude", home, vendors.url, KEY, model, "/context")
    counts = [one.body for one in vendors.exchanges if one.is_count]
    body = max(counts, key=lambda body: len(body.get("tools", [])))
    save_request("messages", f"claude.{model}.count", body, home)


def record_client(vendors, format):
    start = functools.partial(CLIENTS[format], vendors.url, KEY, "mock-model")
    found = losses.Losses()
    losses.tool_loop(vendors, start, found)
    assert not found, found
    save_request(format, f"{PACKAGES[format]}.loop", vendors.exchanges[-1].body)

    thought, text, calls = losses.TURNS[0]
    turns = {
        "text": lambda _: Turn(losses.TURNS[2][1]),
        "reasoning": lambda _: Turn(losses.TURNS[2][1], losses.TURNS[2][0]),
        "calls": lambda heard: Turn(
            text, thought, [(heard.tools[0], x) for _, x in calls]
        ),
        "cut": lambda _: Turn("Grey in o", is_cut=True),
    }
    for name, model in turns.items():
        for stream, ending in ((False, "json"), (True, "sse")):
            conversation = start(stream, tools=losses.TOOLS, reasons=True)
            conversation.say(losses.PROMPT)
            losses.exchange(vendors, conversation, model)
            save(f"replies/{format}/{name}.{ending}", vendors.exchanges[-1].reply)


vendors = Vendors()
for format, agent, model in AGENTS:
    record_agent(vendors, format, agent, model)
    if agent == "codex":
        *_, custom, compaction, _ = vendors.exchanges
        save(f"replies/responses/{model}.custom-call.sse", custom.reply)
        save("replies/responses/compaction.sse", compaction.reply)
record_context_command(vendors)
for format in CLIENTS:
    record_client(vendors, format)
