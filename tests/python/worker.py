"""Serves the Rust tests: a job on each line in, its result on a line out."""

import functools
import json
import sys

import editing
import losses
import masking
from clients import CLIENTS, outcome
from vendors.server import Vendors, greeting

SCHEMA = {"type": "object", "properties": {"for": {"type": "string"}}}
SERVERS = {}


def ask(client, prompt, tools, count, **options):
    conversation = CLIENTS[client](tools=dict.fromkeys(tools, SCHEMA), **options)
    conversation.say(prompt)
    return outcome(conversation.count if count else conversation.ask)


def serve():
    vendors = Vendors()
    SERVERS[vendors.url] = vendors
    return vendors.url


def requests(vendors):
    exchanges = SERVERS[vendors].exchanges
    return [{"path": x.path, "body": x.body, "refusal": x.refusal} for x in exchanges]


def measure(vendors, client, has_stop, **options):
    start = functools.partial(CLIENTS[client], **options)
    found = losses.measure(SERVERS[vendors], start, has_stop)
    SERVERS[vendors].play(greeting)
    return found


def edit(vendors, **options):
    found, _ = editing.edit(SERVERS[vendors], **options)
    SERVERS[vendors].play(greeting)
    return found


def mask(vendors, client=None, **options):
    if client:
        start = functools.partial(CLIENTS[client], **options)
        found = masking.converse(SERVERS[vendors], start)
    else:
        found = masking.edit(SERVERS[vendors], **options)
    SERVERS[vendors].play(greeting)
    return found


JOBS = {job.__name__: job for job in (ask, serve, requests, measure, edit, mask)}

for line in sys.stdin:
    job, arguments = json.loads(line)
    print(json.dumps(JOBS[job](**arguments)), flush=True)
