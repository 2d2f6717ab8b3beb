// Lets a plugin's page call the plugin's management routes. The SDK appends the call.
"use strict";

function installCliproxy(mounts) {
  // Whatever precedes the plugin's own path is a reverse proxy's prefix.
  const script = new URL(document.currentScript.src);
  const root = script.origin + script.pathname.slice(0, -`${mounts.resources}/cliproxy.js`.length);

  const LOGIN = "cli-proxy-auth";
  const REFUSED = "cliproxy-refused-login";
  const utf8 = (text) => new TextEncoder().encode(text);

  // Storage can be blocked, and a record can be in a form that is not known here.
  function attempt(read) {
    try {
      return read();
    } catch {
      return undefined;
    }
  }

  // The management UI keeps its login as JSON, masked with text that differs between its releases.
  function unmask(record) {
    const [, version, masked] = /^enc::(v\d+)::(.*)$/s.exec(record) ?? [];
    if (!version) return [record];
    const { host } = location;
    const tails = version === "v1" ? [`${host}|${navigator.userAgent}`] : [host, `v2|${host}`];
    return tails.map((tail) => {
      const mask = utf8(`cli-proxy-api-webui::secure-storage|${tail}`);
      const unmasked = (letter, at) => letter.charCodeAt(0) ^ mask[at % mask.length];
      return new TextDecoder().decode(Uint8Array.from(atob(masked), unmasked));
    });
  }

  function rememberedKey(record) {
    if (record === sessionStorage.getItem(REFUSED)) return undefined;
    const login = unmask(record).map((json) => attempt(() => JSON.parse(json).state)).find(Boolean);
    // The UI may be logged in to another proxy, which is owed its key alone.
    const proxy = new URL(login.apiBase).href.replace(/\/+$/, "");
    return proxy === root ? login.managementKey : undefined;
  }

  async function ask(message) {
    if (!document.body) await new Promise((ready) => addEventListener("DOMContentLoaded", ready));
    const dialog = document.createElement("dialog");
    dialog.className = "cliproxy-key";
    dialog.innerHTML = `<form method="dialog"><p role="status"></p>
      <input type="password" aria-label="Management key" autocomplete="off" required>
      <button>Continue</button></form>`;
    dialog.querySelector("p").textContent = message;
    document.body.append(dialog);
    const input = dialog.querySelector("input");
    let submitted = false;
    dialog.addEventListener("submit", () => (submitted = Boolean(input.value.trim())));
    while (!submitted) {
      dialog.showModal();
      await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
    }
    dialog.remove();
    return input.value.trim();
  }

  const record = attempt(() => localStorage.getItem(LOGIN));
  let key = attempt(() => rememberedKey(record));

  async function send(method, url, body) {
    let message = "Enter the proxy's management key.";
    for (;;) {
      key ||= await ask(message);
      const headers = {
        // A header holds bytes, and the key may not be ASCII.
        authorization: `Bearer ${String.fromCharCode(...utf8(key))}`,
        "content-type": "application/json",
        "x-cliproxy-page": "1",
      };
      const reply = await fetch(url, { method, headers, body, redirect: "error", cache: "no-store" });
      // A route's own 401, such as an upstream's, says nothing about the key.
      if (reply.status !== 401 || reply.headers.has("x-cliproxy-type")) return read(reply);
      key = undefined;
      message = "The proxy refused the key. Five wrong keys lock this address out for 30 minutes.";
      // Reloading the page must not use up another try.
      attempt(() => sessionStorage.setItem(REFUSED, record));
    }
  }

  async function read(reply) {
    // The plugin's replies come behind one byte that keeps the host from escaping their strings.
    const wrapped = reply.headers.get("x-cliproxy-type");
    const type = wrapped ?? reply.headers.get("content-type") ?? "";
    const body = (await reply.blob()).slice(wrapped === null ? 0 : 1, undefined, type);
    let value = body;
    if (body.size === 0) value = null;
    else if (/[/+]json\s*(;|$)/.test(type)) value = JSON.parse(await body.text());
    else if (type.startsWith("text/")) value = await body.text();
    if (reply.ok) return value;
    const error = new Error(value?.error ?? `The proxy answered ${reply.status}.`);
    throw Object.assign(error, { status: reply.status });
  }

  // One call at a time: five sent together with a stale key would get the address banned.
  let last = Promise.resolve();

  function request(method, name, input) {
    const url = new URL(root + mounts.management + (name.startsWith("/") ? "" : mounts.own) + name);
    const inQuery = method === "GET" || method === "DELETE";
    for (const [field, value] of Object.entries(inQuery ? (input ?? {}) : {})) {
      if (value !== undefined && value !== null) url.searchParams.append(field, value);
    }
    const body = inQuery ? undefined : JSON.stringify(input);
    const call = last.then(() => send(method, url, body));
    last = call.catch(() => {});
    return call;
  }

  window.cliproxy = Object.freeze({
    request: (method, name, input) => request(method.toUpperCase(), name, input),
    get: (name, query) => request("GET", name, query),
    post: (name, body) => request("POST", name, body),
  });
}
