"""Runs Codex, Claude Code and Gemini CLI in a folder of their own, on loopback only."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
MODULES = ROOT / os.environ.get("CLIPROXY_AGENTS", "target/agents") / "node_modules"
MCP_SERVER = {
    "command": sys.executable,
    "args": [str(Path(__file__).with_name("mcp_server.py"))],
}
CODEX_FEATURES_OFF = [
    "plugins",
    "remote_plugin",
    "apps",
    "daemon_auto_start",
    "daemon_updates",
    "shell_snapshot",
    "unbounded_connection_retries",
]
# Codex compacts once a reply's usage is above this.
COMPACTION_LIMIT = 50_000

# Bound and never listening: the web proxy for whatever else an agent would contact.
CLOSED = socket.socket()
CLOSED.bind(("127.0.0.1", 0))


def program(pattern):
    found = sorted(MODULES.glob(pattern))
    assert found, f"{MODULES} has no {pattern}: run .ci/install, or set CLIPROXY_AGENTS"
    return found[0]


def codex(home, url, key, model, prompt):
    features = "\n".join(f"{name} = false" for name in CODEX_FEATURES_OFF)
    # Only a provider with this name is asked to compact.
    config = f"""
        model = "{model}"
        model_provider = "proxy"
        model_auto_compact_token_limit = {COMPACTION_LIMIT}
        check_for_update_on_startup = false
        analytics.enabled = false
        [features]
        {features}
        [model_providers.proxy]
        name = "OpenAI"
        base_url = "{url}/v1"
        env_key = "PROXY_KEY"
        wire_api = "responses"
        request_max_retries = 0
        stream_max_retries = 0
        [mcp_servers.paints]
        command = {json.dumps(MCP_SERVER["command"])}
        args = {json.dumps(MCP_SERVER["args"])}
        required = true
        default_tools_approval_mode = "approve"
    """
    write(home / ".codex/config.toml", config)
    options = ["--skip-git-repo-check", "--json", "-s", "workspace-write"]
    binary = program("@openai/codex-*/vendor/*/bin/codex")
    return [binary, "exec", *options, prompt], {"PROXY_KEY": key}


def claude(home, url, key, model, prompt):
    servers = json.dumps({"mcpServers": {"paints": MCP_SERVER}})
    options = ["--model", model, "--permission-mode", "acceptEdits"]
    options += ["--mcp-config", servers, "--allowedTools", "mcp__paints__lookup"]
    return [program("@anthropic-ai/claude-code-*/claude"), "-p", prompt, *options], {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": key,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def gemini(home, url, key, model, prompt):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "tools": {"useRipgrep": False},
        "mcpServers": {"paints": MCP_SERVER | {"trust": True}},
    }
    write(home / ".gemini/settings.json", json.dumps(settings))
    script = program("@google/gemini-cli/bundle/gemini.js")
    options = ["-m", model, "--approval-mode", "auto_edit", "-p", prompt]
    return [shutil.which("node"), script, *options], {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": key,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def run(agent, home, url, key, model, prompt):
    """Runs an agent to its end in `home/project`."""
    assert url.startswith("http://127.0.0.1:"), url
    agents = {"codex": codex, "claude": claude, "gemini": gemini}
    command, environment = agents[agent](home, url, key, model, prompt)
    closed = f"http://127.0.0.1:{CLOSED.getsockname()[1]}"
    (home / "tmp").mkdir()
    environment |= {"HOME": home, "TMPDIR": home / "tmp", "PATH": os.defpath}
    environment |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], closed)
    return subprocess.run(
        command,
        env=environment | {"NO_PROXY": "127.0.0.1"},
        cwd=home / "project",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
