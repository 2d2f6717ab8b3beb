"""Conversations through `secret-mask`, with a model that uses the placeholders it is given."""

import dataclasses
import json
import re

import editing
from losses import Losses, exchange
from vendors.model import Turn, require

PLACEHOLDER = "SECRET_[0-9a-f]{16}"
KEY = "sk-fake-0123456789abcdefghij"
PASSWORD = 'p"w\\d ü'
# The model's own invention, which looks like a key and is signed with the rest.
INVENTED = "sk-invented-0123456789abcdefghij"
TOOLS = {"login": {"type": "object", "properties": {"with": {"type": "string"}}}}


def converse(vendors, start):
    """A call with one secret, whose result has it again in JSON, and then an answer."""
    losses, conversation = Losses(), start(tools=TOOLS, reasons=True)
    conversation.say(f"Use {KEY} and {PASSWORD}.")

    def model(heard):
        found = re.findall(PLACEHOLDER, "".join(heard.user))
        require(len(found) == 2, f"not masked: {heard.user}")
        key, password = found
        if not heard.calls:
            calls = [(heard.tools[0], {"with": password})]
            return Turn(f"Trying {key}", f"Not {INVENTED} but {key}", calls)
        [call] = heard.calls
        require(call.arguments == {"with": password}, f"not masked alike: {call}")
        require(password in call.result, f"not masked alike: {call}")
        return Turn(f"{password} and {key}", "Done.")

    for text, calls in [
        (f"Trying {KEY}", [["login", {"with": PASSWORD}]]),
        (f"{PASSWORD} and {KEY}", []),
    ]:
        heard, got = exchange(vendors, conversation, model)
        if "error" in got:
            return losses | {"turn": got["error"]}
        losses.check("key", KEY not in json.dumps(vendors.exchanges[-1].body), heard)
        losses.equal("text", got["text"], text)
        losses.equal("calls", [list(call[1:]) for call in got["calls"]], calls)
        if calls:
            conversation.answer(
                [(got["calls"][0], json.dumps({"out": f"\n{PASSWORD}"}))]
            )
    losses.equal("signatures", heard.signatures, 1)
    return losses


class WithPlaceholder:
    """Vendors whose model knows `secret` only by the placeholder in its first prompt."""

    def __init__(self, vendors, secret):
        self.vendors, self.secret, self.placeholder = vendors, secret, None
        self.refusals = vendors.refusals

    def play(self, script):
        def model(heard):
            sent = json.dumps(self.vendors.exchanges[-1].body)
            require(self.secret not in sent, "the secret arrived")
            self.placeholder = self.placeholder or re.search(PLACEHOLDER, sent)[0]
            user = [text.replace(self.placeholder, self.secret) for text in heard.user]
            turn = script(dataclasses.replace(heard, user=user))
            turn.calls = [(tool, self.masked(value)) for tool, value in turn.calls]
            turn.thought = turn.thought and f"{turn.thought} For {self.placeholder}"
            return turn

        self.vendors.play(model)

    def masked(self, value):
        return json.loads(json.dumps(value).replace(self.secret, self.placeholder))


def edit(vendors, **options):
    """An agent edits a file whose name the model never sees."""
    losses, _ = editing.edit(WithPlaceholder(vendors, "notes.txt"), **options)
    return losses
