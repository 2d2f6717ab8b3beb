"""What is lost between an official client and a mock vendor, in either direction."""

from clients import Gemini, outcome
from samples import PNG
from vendors.model import Turn, Usage

SYSTEM = "Answer as a ship's navigator."
PROMPT = 'Is the sea this blue off Ålesund and "Kōbe"? 🌊'
FOLLOW_UP = "And tomorrow?"
PLACE = {"type": "string", "description": "A harbour."}
DAYS = {"type": "array", "items": {"type": "integer"}}
SCHEMA = {
    "type": "object",
    "properties": {"place": PLACE, "days": DAYS},
    "required": ["place"],
}
TOOLS = {"weather": SCHEMA, "tide": SCHEMA}
ANSWER = SCHEMA | {"required": ["place", "days"], "additionalProperties": False}
# The model's thought, text and calls in each turn. The user speaks again before the last.
TURNS = [
    (
        "Two places, so two calls.",
        "Let me look.",
        [("weather", {"place": "Ålesund"}), ("weather", {"place": '"Kōbe"\n'})],
    ),
    ("Now the tide.", "", [("tide", {"place": "Ålesund", "days": [1, 2]})]),
    ("That is enough.", "Grey in one,\n\ndata: <blue> in the other. 🙂", []),
    ("The same.", "No change.", []),
]
ENDED = {"stop", "completed", "end_turn", "STOP"}
CALLED = {"tool_calls", "completed", "tool_use", "STOP"}
CUT = {"length", "incomplete", "max_tokens", "MAX_TOKENS"}
USAGE = Usage()


class Losses(dict):
    """What differed first, by the name of what was lost."""

    def check(self, name, holds, got):
        if not holds:
            self.setdefault(name, f"{got}"[:400])

    def equal(self, name, got, expected):
        self.check(name, got == expected, f"{got!r}, not {expected!r}")


def result_of(arguments):
    return f"Calm at {ord(arguments['place'][0])} bells, for {len(arguments)} days"


def outline(schema):
    """What binds the answer, in JSON Schema's spelling."""
    if not schema:
        return None
    inner = {name: outline(one) for name, one in schema.get("properties", {}).items()}
    kept = {key: schema.get(key) for key in ("description", "required")}
    return schema.get("type", "").lower(), kept, inner, outline(schema.get("items"))


def exchange(vendors, conversation, model):
    """What the upstream heard, and what the client got."""
    vendors.play(model)
    got = outcome(conversation.ask)
    if refusals := vendors.refusals():
        got = {"error": f"the upstream refused: {refusals[0]}"}
    return vendors.exchanges and vendors.exchanges[-1].heard, got


def tool_loop(vendors, start, losses):
    conversation = start(system=SYSTEM, tools=TOOLS, reasons=True)
    conversation.say(PROMPT, image=True)
    for index, (thought, text, calls) in enumerate(TURNS):

        def model(heard, thought=thought, text=text, calls=calls):
            tools = {tool.name: tool for tool in heard.tools}
            return Turn(text, thought, [(tools[name], one) for name, one in calls])

        heard, got = exchange(vendors, conversation, model)
        if "error" in got:
            return losses.check("tool loop", False, f"turn {index}: {got['error']}")
        check_request(heard, TURNS[:index], losses)
        check_reply(got, thought, text, calls, losses)
        if got["calls"]:
            results = [(call, result_of(call[2])) for call in got["calls"]]
            # Agents give results as their tools finish. Only Gemini's go by order.
            is_ordered = isinstance(conversation, Gemini)
            conversation.answer(results if is_ordered else results[::-1])
        else:
            conversation.say(FOLLOW_UP)


def check_request(heard, earlier, losses):
    losses.check("system text", SYSTEM in heard.system, heard.system)
    losses.check("prompt", PROMPT in heard.user, heard.user)
    losses.equal("image", heard.images, [("image/png", PNG)])
    losses.check("reasoning effort", heard.reasons, "none was asked for")
    tools = {tool.name: outline(tool.schema) for tool in heard.tools}
    losses.equal("tool schema", tools, {name: outline(SCHEMA) for name in TOOLS})
    said = "".join(text for _, text, _ in earlier)
    losses.equal("history", "".join(heard.assistant), said)
    calls = [call for _, _, calls in earlier for call in calls]
    got = [(call.name, call.arguments) for call in heard.calls]
    losses.equal("history", sorted(got, key=str), sorted(calls, key=str))
    for call in heard.calls:
        losses.check("tool results", result_of(call.arguments) in call.result, call)
    # Once the user has spoken again, no vendor needs them.
    if all(calls for _, _, calls in earlier):
        losses.equal("signatures", heard.signatures, len(earlier))


def check_reply(got, thought, text, calls, losses):
    losses.equal("text", got["text"], text)
    losses.equal("reasoning", got["reasoning"].strip(), thought)
    losses.equal("calls", [tuple(call[1:]) for call in got["calls"]], calls)
    losses.equal("usage", got["usage"], [USAGE.input, USAGE.output])
    losses.equal("cached tokens", got["cached"], USAGE.cached)
    is_right = got["finish"] in (CALLED if calls else ENDED)
    losses.check("finish reason", is_right, got["finish"])


def settings(vendors, start, has_stop, losses):
    """One request for each, since a vendor refuses some of them together."""

    def send(name, turn, **options):
        conversation = start(**options)
        conversation.say(PROMPT)
        heard, got = exchange(vendors, conversation, lambda _: turn)
        losses.check(name, "error" not in got, got.get("error"))
        return ("error" not in got and heard), got

    if heard := send("prompt", Turn("Yes."))[0]:
        losses.equal("prompt", heard.user, [PROMPT])
    if heard := send("temperature", Turn("Yes."), temperature=0.25)[0]:
        losses.equal("temperature", heard.temperature, 0.25)
    if heard := send("response schema", Turn("{}"), schema=ANSWER)[0]:
        losses.equal("response schema", outline(heard.schema), outline(ANSWER))
    if heard := send("tool choice", Turn("No."), tools=TOOLS, forced_tool="tide")[0]:
        losses.equal("tool choice", heard.forced_tool, "tide")
    if has_stop and (heard := send("stop sequences", Turn("Yes."), stop=["Ahoy"])[0]):
        losses.equal("stop sequences", heard.stop, ["Ahoy"])
    heard, got = send("token limit", Turn("Ye", is_cut=True), max_tokens=300)
    if heard:
        losses.equal("token limit", heard.max_tokens, 300)
        losses.check("cut short", got["finish"] in CUT, got["finish"])


def measure(vendors, start, has_stop):
    """`start` opens a conversation. `has_stop` is false if either side is Responses."""
    losses = Losses()
    tool_loop(vendors, start, losses)
    settings(vendors, start, has_stop, losses)
    return losses
