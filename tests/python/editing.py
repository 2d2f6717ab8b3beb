"""An agent's task, with the mock as its model: see an image, ask an MCP server, edit a file."""

import json
import tempfile
from pathlib import Path

import agents
from losses import Losses
from samples import PNG
from vendors.model import Turn, Usage, require

PROMPT = "Paint the wall in notes.txt as swatch.png shows."
BEFORE, AFTER = "The wall is white.", 'The wall is "ultramarine" (群青).'
PATCH = f"""*** Begin Patch
*** Update File: notes.txt
@@
-{BEFORE}
+{AFTER}
*** End Patch
"""
SUMMARY = "So far: the swatch was seen, and the wall was painted."
LAST_WORDS = "The wall is painted."
LOOKUP = {"key": "blue"}


class Script:
    """Each step yields the model's turns, and is resumed with `heard` set to the next request."""

    def __init__(self, project):
        self.swatch, self.notes = f"{project}/swatch.png", f"{project}/notes.txt"
        self.losses, self.turns = Losses(), self.play()

    def __call__(self, heard):
        if heard.schema:
            # Gemini CLI's router, which picks a model.
            choice = {"complexity_reasoning": "An edit.", "complexity_score": 90}
            return Turn(json.dumps(choice))
        self.heard = heard
        require(turn := next(self.turns, None), "a request after the script's end")
        return turn

    def play(self):
        user = "".join(self.heard.user)
        self.losses.check("prompt", PROMPT in user, user)
        self.losses.check("system text", self.heard.system, "none arrived")
        yield from self.look()
        self.losses.check("image", self.heard.images, "none arrived")
        self.losses.equal("signatures", self.heard.signatures, 1)
        yield from self.look_up()
        last = self.heard.calls[-1]
        self.losses.check("MCP tools", "ultramarine" in last.result, last)
        yield from self.edit()
        yield Turn(LAST_WORDS, "That is all.")

    def find(self, name):
        """As a model would: a converter may have put the namespace before the name."""
        tools = [tool for tool in self.heard.tools if tool.name == name]
        tools += [tool for tool in self.heard.tools if tool.name.endswith(f"_{name}")]
        return tools[0] if tools else None

    def call(self, name, *inputs, **more):
        require(tool := self.find(name), f"the tool {name} is not offered")
        if isinstance(inputs[0], str) and tool.schema is not None:
            # A custom tool that became a function.
            [key] = tool.schema["properties"]
            inputs = [{key: one} for one in inputs]
        calls = [(tool, one) for one in inputs]
        return Turn(f"Using {name}.", f"I need {name}.", calls, **more)

    def look_up(self):
        for name, query in [
            ("tool_search", "paints lookup"),
            ("ToolSearch", "select:mcp__paints__lookup"),
        ]:
            if self.find(name):
                yield self.call(name, {"query": query})
        if self.find("lookup"):
            yield self.call("lookup", LOOKUP)

    def read_both(self, name):
        yield self.call(name, {"file_path": self.swatch}, {"file_path": self.notes})
        results = "".join(call.result for call in self.heard.calls)
        self.losses.check("tool results", BEFORE in results, results)

    def replacement(self):
        return {"file_path": self.notes, "old_string": BEFORE, "new_string": AFTER}

    def compact_after(self, name, patch):
        yield self.call(name, patch, usage=Usage(input=agents.COMPACTION_LIMIT + 1))
        yield Turn(SUMMARY)
        is_compacted = SUMMARY in self.heard.text() and not self.heard.calls
        self.losses.check("compaction", is_compacted, self.heard.text()[-400:])


class CodexWithTools(Script):
    def look(self):
        yield self.call("view_image", {"path": self.swatch})

    def edit(self):
        return self.compact_after("apply_patch", PATCH)


class CodexWithCode(Script):
    def look(self):
        yield self.call("exec", code("image", "view_image", {"path": self.swatch}))

    def look_up(self):
        yield self.call("exec", code("text", "mcp__paints__lookup", LOOKUP))

    def edit(self):
        return self.compact_after("exec", code("text", "apply_patch", PATCH))


def code(show, tool, argument):
    return f"{show}(await tools.{tool}({json.dumps(argument)}));"


class Claude(Script):
    def look(self):
        return self.read_both("Read")

    def edit(self):
        yield self.call("Edit", self.replacement())


class Gemini(Script):
    def look(self):
        return self.read_both("read_file")

    def edit(self):
        yield self.call("replace", self.replacement() | {"instruction": "Paint it."})


def edit(vendors, agent, url, key, model):
    """Gives what was lost, and the home folder that the agent had."""
    codex = CodexWithTools if model.startswith("gpt-5") else CodexWithCode
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        project = Path(home).resolve() / "project"
        project.mkdir()
        (project / "notes.txt").write_text(f"{BEFORE}\n")
        (project / "swatch.png").write_bytes(PNG)
        script = {"codex": codex, "claude": Claude, "gemini": Gemini}[agent](project)
        vendors.play(script)
        run = agents.run(agent, project.parent, url, key, model, PROMPT)
        notes = (project / "notes.txt").read_text()

    refusals, losses = vendors.refusals(), script.losses
    has_ended = not refusals and run.returncode == 0 and LAST_WORDS in run.stdout
    cause = refusals[:1] or run.stdout[-400:] or run.stderr[-400:]
    is_edited = notes == f"{AFTER}\n"
    losses.check("the edit", is_edited, cause)
    if is_edited:
        losses.check("compaction" if agent == "codex" else "text", has_ended, cause)
    return losses, project.parent
