"""Writes the fuzzers' first inputs, made from the recordings, under the given folder."""

import base64
import json
import re
import sys
from pathlib import Path

root = Path(__file__).parents[2]
names = (root / "abi/src/method.rs").read_text()
methods = [m for m in re.findall(r'= "(.+)";', names) if not m.startswith("host.")]
frames = {
    path.name: path.read_bytes() for path in (root / "tests/frames").glob("*.json")
}

dispatch = [f"{method}\n{{}}".encode() for method in methods]
edits = [b'{"a":null, "a":[1 , {"\\u0062":null}]}|a/1/b/-1="x"|a/0|c.d/e=1.5|a/2=[]']
for name, frame in sorted(frames.items()):
    method = next(method for method in methods if name.startswith(method + "."))
    dispatch.append(f"{method}\n".encode() + frame)
    message = json.loads(frame)
    for field in ["Body", "Payload", "RawJSON", "config_yaml"]:
        body = base64.b64decode(message.get(field) or "")
        if body:
            edits.append(body + b'|messages/0/content="x"|model|choices/-1={}')
            for wire in ["openai", "claude", "gemini", "openai-response"]:
                dispatch.append(f"{method} {wire}\n".encode() + body)

# The recordings are longer than an input may be, so each is cut into windows of its turns.
requests = []
for path in sorted((root / "tests/recordings/requests").glob("*/*.json")):
    body = json.loads(path.read_bytes())
    key = next(key for key in ["messages", "input", "contents"] if key in body)
    for start in range(len(body[key])):
        window = {key: body[key][start : start + 3]}
        if tools := body.get("tools"):
            window["tools"] = [tools[start % len(tools)]]
        requests.append(json.dumps(body | window, separators=",:").encode())

recorded = sorted((root / "tests/recordings/replies").glob("*/*"))
targets = {
    "dispatch": dispatch,
    "edits": edits,
    "requests": requests,
    "replies": [path.read_bytes() for path in recorded],
}
for target, inputs in targets.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(seed)
