"""One loopback server that speaks all four APIs."""

import itertools
import json
import threading
import traceback
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import chat, gemini, messages, responses
from .model import Heard, Refusal, Turn, dump, require

KEY = "sk-vendor-fake"
# What every token count gives.
TOKENS = 4321
ROUTES = {
    "/chat/completions": (chat, False),
    "/responses": (responses, False),
    "/responses/input_tokens": (responses, True),
    "/messages": (messages, False),
    "/messages/count_tokens": (messages, True),
    ":generateContent": (gemini, False),
    ":streamGenerateContent": (gemini, False),
    ":countTokens": (gemini, True),
}


@dataclass
class Exchange:
    path: str
    body: dict
    is_count: bool
    heard: Heard | None = None
    refusal: str | None = None
    reply: str = ""


def greeting(heard):
    return Turn("Hello from the mock.")


class Vendors(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.serials = itertools.count(1)
        self.play(greeting)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, model):
        """Answers with `model(heard)`, a `Turn`, and starts a new list of exchanges."""
        self.model, self.exchanges = model, []

    def refusals(self):
        return [one.refusal for one in self.exchanges if one.refusal]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.partition("?")[0]
        routes = [route for end, route in ROUTES.items() if path.endswith(end)]
        if not routes:
            return self.send_error(404)
        [(vendor, is_count)] = routes
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        exchange = Exchange(self.path, body, is_count)
        self.server.exchanges.append(exchange)
        status, kind = 200, "application/json"
        try:
            kind, exchange.reply = self.answer(vendor, exchange)
        except Exception as error:  # noqa: BLE001 - the test shows it as a refusal
            is_refusal = isinstance(error, Refusal)
            exchange.refusal = str(error) if is_refusal else traceback.format_exc()
            status, exchange.reply = 400, dump(vendor.error(400, exchange.refusal))
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(exchange.reply.encode())))
        self.end_headers()
        self.wfile.write(exchange.reply.encode())

    def answer(self, vendor, exchange):
        # Anthropic also takes a bearer token.
        key = self.headers[vendor.KEY_HEADER]
        key = key or (vendor is messages and self.headers["authorization"])
        require(key in (KEY, f"Bearer {KEY}"), f"{vendor.KEY_HEADER}: wrong key")
        body = exchange.body
        if exchange.is_count:
            return "application/json", dump(vendor.count(body, self, TOKENS))
        heard = exchange.heard = vendor.read(body, self)
        turn = self.server.model(heard)
        reply = vendor.whole(turn, heard, next(self.server.serials), body)
        if not heard.stream:
            return "application/json", dump(reply)
        end = "\r\n\r\n" if vendor is gemini else "\n\n"
        return "text/event-stream", "".join(
            (f"event: {name}\n" if name else "") + f"data: {data}{end}"
            for name, data in vendor.events(reply, body)
        )

    def log_message(self, *_):
        pass
