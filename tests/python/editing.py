"""An agent's task, with the mock as its model: see an image, ask an MCP server, edit a file."""

import json
import tempfile
from pathlib import Path

import agents
from samples import PNG
from vendors.model import Refusal, Turn, Usage, require

PROMPT = "Paint the wall in notes.txt as swatch.png shows."
BEFORE, AFTER = "The wall is white.", 'The wall is "ultramarine" (群青).'
PATCH = f"*** Begin Patch\n*** Update File: notes.txt\n@@\n-{BEFORE}\n+{AFTER}\n*** End Patch\n"
SUMMARY = "So far: the swatch was seen, and the wall was painted."
LAST_WORDS = "The wall is painted."
LOOKUP = {"key": "blue"}


def find_tool(heard, name):
    """As a model would: a converter may have put the namespace before the name."""
    tools = [tool for tool in heard.tools if tool.name == name]
    tools += [tool for tool in heard.tools if tool.name.endswith(f"_{name}")]
    require(tools, f"no tool {name} among {[tool.name for tool in heard.tools]}")
    return tools[0]


def calling(heard, name, arguments, **more):
    tool = find_tool(heard, name)
    if isinstance(arguments, str) and tool.schema is not None:
        # A custom tool that became a function.
        [key] = tool.schema["properties"]
        arguments = {key: arguments}
    return Turn(f"Using {name}.", f"I need {name}.", [(tool, arguments)], **more)


def require_image(heard):
    require(heard.images, "the image in a tool's result did not arrive")


def require_lookup(heard):
    require("ultramarine" in heard.calls[-1].result, f"no lookup: {heard.calls[-1]}")


def codex_compacts(heard, name, patch):
    usage = Usage(input=agents.COMPACTION_LIMIT + 1)
    yield calling(heard, name, patch, usage=usage)
    heard = yield Turn(SUMMARY)
    require(SUMMARY in heard.text(), "the summary did not come back")
    require(not heard.calls, "the history was not compacted")


def codex_with_tools(heard, project):
    heard = yield calling(heard, "view_image", {"path": str(project / "swatch.png")})
    require_image(heard)
    heard = yield calling(heard, "tool_search", {"query": "paints lookup"})
    heard = yield calling(heard, "lookup", LOOKUP)
    require_lookup(heard)
    yield from codex_compacts(heard, "apply_patch", PATCH)


def codex_with_code(heard, project):
    view = json.dumps({"path": str(project / "swatch.png")})
    heard = yield calling(heard, "exec", f"image(await tools.view_image({view}));")
    require_image(heard)
    lookup = f"text(await tools.mcp__paints__lookup({json.dumps(LOOKUP)}));"
    heard = yield calling(heard, "exec", lookup)
    require_lookup(heard)
    patch = f"text(await tools.apply_patch({json.dumps(PATCH)}));"
    yield from codex_compacts(heard, "exec", patch)


def reading_both(heard, name, project):
    turn = calling(heard, name, {"file_path": str(project / "swatch.png")})
    turn.calls += calling(heard, name, {"file_path": str(project / "notes.txt")}).calls
    heard = yield turn
    require_image(heard)
    require(BEFORE in heard.calls[-1].result, f"no file: {heard.calls[-1]}")
    return heard


def replacement(project):
    path = str(project / "notes.txt")
    return {"file_path": path, "old_string": BEFORE, "new_string": AFTER}


def claude(heard, project):
    heard = yield from reading_both(heard, "Read", project)
    heard = yield calling(heard, "ToolSearch", {"query": "select:mcp__paints__lookup"})
    heard = yield calling(heard, "lookup", LOOKUP)
    require_lookup(heard)
    yield calling(heard, "Edit", replacement(project))


def gemini(heard, project):
    heard = yield from reading_both(heard, "read_file", project)
    heard = yield calling(heard, "lookup", LOOKUP)
    require_lookup(heard)
    yield calling(heard, "replace", replacement(project) | {"instruction": "Paint it."})


def script_for(agent, model):
    if agent == "codex":
        return codex_with_tools if model.startswith("gpt-5") else codex_with_code
    return {"claude": claude, "gemini": gemini}[agent]


def playing(script, project):
    steps = None

    def model(heard):
        nonlocal steps
        if heard.schema:
            # Gemini CLI's router, which picks a model.
            choice = {"complexity_reasoning": "An edit.", "complexity_score": 90}
            return Turn(json.dumps(choice))
        if steps is None:
            require(PROMPT in "".join(heard.user), "the prompt did not arrive")
            require(heard.system, "the system text did not arrive")
            steps = script(heard, project)
            return next(steps)
        if steps.gi_frame is None:
            raise Refusal("a request after the script's end")
        try:
            return steps.send(heard)
        except StopIteration:
            return Turn(LAST_WORDS, "That is all.")

    return model


def edit(vendors, agent, url, key, model, prompt=PROMPT):
    """Gives what went wrong, and the folder that the agent ran in."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        project = Path(home).resolve() / "project"
        project.mkdir()
        (project / "notes.txt").write_text(f"{BEFORE}\n")
        (project / "swatch.png").write_bytes(PNG)
        vendors.play(playing(script_for(agent, model), project))
        run = agents.run(agent, project.parent, url, key, model, prompt)
        faults = vendors.refusals()[:1]
        if (notes := (project / "notes.txt").read_text()) != f"{AFTER}\n":
            faults.append(f"the file has {notes!r}")
        if run.returncode or LAST_WORDS not in run.stdout:
            output = f"{run.stdout[-600:]}{run.stderr[-600:]}"
            faults.append(f"the agent ended with {run.returncode}: {output}")
        return faults, project.parent
