// Lets a plugin's page call the plugin's management routes. The SDK joins this to panel.js.
/* exported connect */
/* global attempt, panel, language */

/** @type {Record<Language, {label: string, submit: string, ask: string, refused: string, status: string}>} */
const TEXTS = {
  en: {
    label: "Management key",
    submit: "Continue",
    ask: "Enter the proxy's management key.",
    refused: "The proxy refused the key. Five wrong keys lock this address out for 30 minutes.",
    status: "The proxy answered {status}.",
  },
  "zh-CN": {
    label: "管理密钥",
    submit: "继续",
    ask: "请输入代理的管理密钥。",
    refused: "代理拒绝了该密钥。输错五次后，此地址将被封禁 30 分钟。",
    status: "代理返回了 {status}。",
  },
  "zh-TW": {
    label: "管理金鑰",
    submit: "繼續",
    ask: "請輸入代理的管理金鑰。",
    refused: "代理拒絕了該金鑰。輸錯五次後，此位址將被封鎖 30 分鐘。",
    status: "代理回應了 {status}。",
  },
  ru: {
    label: "Ключ управления",
    submit: "Продолжить",
    ask: "Введите ключ управления прокси.",
    refused: "Прокси отклонил ключ. После пяти неверных ключей этот адрес блокируется на 30 минут.",
    status: "Прокси ответил кодом {status}.",
  },
};

/** @param {{management: string, resources: string, own: string}} mounts */
function connect(mounts) {
  const texts = TEXTS[language];
  // Whatever precedes the plugin's own path is a reverse proxy's prefix.
  const script = new URL(/** @type {HTMLScriptElement} */ (document.currentScript).src);
  const root = script.origin + script.pathname.slice(0, -`${mounts.resources}/cliproxy.js`.length);

  const LOGIN = "cli-proxy-auth";
  const REFUSED = "cliproxy-refused-login";
  const utf8 = (/** @type {string} */ text) => new TextEncoder().encode(text);

  /**
   * The panel keeps its login as JSON, masked with text that differs between its releases.
   * @param {string} record
   */
  function unmask(record) {
    const [, version, masked] = /^enc::(v\d+)::(.*)$/s.exec(record) ?? [];
    if (!version) return [record];
    const { host } = location;
    const tails = version === "v1" ? [`${host}|${navigator.userAgent}`] : [host, `v2|${host}`];
    return tails.map((tail) => {
      const mask = utf8(`cli-proxy-api-webui::secure-storage|${tail}`);
      /** @type {(letter: string, at: number) => number} */
      const unmasked = (letter, at) => letter.charCodeAt(0) ^ mask[at % mask.length];
      return new TextDecoder().decode(Uint8Array.from(atob(masked), unmasked));
    });
  }

  /** @type {(record: string) => string | undefined} */
  function rememberedKey(record) {
    if (record === sessionStorage.getItem(REFUSED)) return undefined;
    const login = unmask(record).map((json) => attempt(() => JSON.parse(json).state)).find(Boolean);
    // The panel may be logged in to another proxy, which is owed its key alone.
    const proxy = new URL(login.apiBase).href.replace(/\/+$/, "");
    return proxy === root ? login.managementKey : undefined;
  }

  /** @param {string} message */
  async function ask(message) {
    if (!document.body) await new Promise((ready) => addEventListener("DOMContentLoaded", ready));
    const dialog = document.createElement("dialog");
    dialog.className = "cliproxy-key";
    const form = dialog.appendChild(document.createElement("form"));
    form.method = "dialog";
    const input = document.createElement("input");
    form.append(
      Object.assign(document.createElement("p"), { role: "status", textContent: message }),
      Object.assign(input, { type: "password", ariaLabel: texts.label, autocomplete: "off", required: true }),
      " ",
      Object.assign(document.createElement("button"), { textContent: texts.submit }),
    );
    document.body.append(dialog);
    let submitted = false;
    dialog.addEventListener("submit", () => (submitted = Boolean(input.value.trim())));
    while (!submitted) {
      dialog.showModal();
      await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
    }
    dialog.remove();
    return input.value.trim();
  }

  // A typed key lives on the panel's window, which outlasts this frame and is no storage.
  const memory = /** @type {Record<symbol, string | undefined>} */ (/** @type {unknown} */ (panel ?? window));
  const TYPED = Symbol.for(`cliproxy key for ${root}`);
  const record = attempt(() => localStorage.getItem(LOGIN)) ?? "";
  let remembered = attempt(() => rememberedKey(record));

  /** @type {(method: string, url: URL, body?: string) => Promise<unknown>} */
  async function send(method, url, body) {
    let message = texts.ask;
    for (;;) {
      const key = remembered || (memory[TYPED] ||= await ask(message));
      const headers = {
        // A header holds bytes, and the key may not be ASCII.
        authorization: `Bearer ${String.fromCharCode(...utf8(key))}`,
        "content-type": "application/json",
        "x-cliproxy-page": "1",
      };
      const reply = await fetch(url, { method, headers, body, redirect: "error", cache: "no-store" });
      // A route's own 401, such as an upstream's, says nothing about the key.
      if (reply.status !== 401 || reply.headers.has("x-cliproxy-type")) return read(reply);
      remembered = undefined;
      if (memory[TYPED] === key) delete memory[TYPED];
      message = texts.refused;
      // Reloading the page must not use up another try.
      attempt(() => sessionStorage.setItem(REFUSED, record));
    }
  }

  /** @param {Response} reply */
  async function read(reply) {
    // The plugin's replies come behind one byte that keeps the host from escaping their strings.
    const wrapped = reply.headers.get("x-cliproxy-type");
    const type = wrapped ?? reply.headers.get("content-type") ?? "";
    const body = (await reply.blob()).slice(wrapped === null ? 0 : 1, undefined, type);
    /** @type {any} */
    let value = body;
    if (body.size === 0) value = null;
    else if (/[/+]json\s*(;|$)/.test(type)) value = JSON.parse(await body.text());
    else if (type.startsWith("text/")) value = await body.text();
    if (reply.ok) return value;
    const said = [value?.error, value?.error?.message].find((text) => typeof text === "string");
    const error = new Error(said ?? texts.status.replace("{status}", `${reply.status}`));
    throw Object.assign(error, { status: reply.status });
  }

  // One call at a time: five sent together with a stale key would get the address banned.
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();

  /** @type {Cliproxy["request"]} */
  function request(method, name, input) {
    const url = new URL(root + mounts.management + (name.startsWith("/") ? "" : mounts.own) + name);
    const inQuery = method === "GET" || method === "DELETE";
    for (const [field, value] of Object.entries(inQuery ? (input ?? {}) : {})) {
      if (value === undefined || value === null) continue;
      // A list repeats its key, and an empty one is the key with no value.
      const items = [value].flat();
      for (const item of items.length ? items : [""]) url.searchParams.append(field, `${item ?? ""}`);
    }
    const body = inQuery ? undefined : JSON.stringify(input);
    const call = last.then(() => send(method, url, body));
    last = call.catch(() => {});
    return call;
  }

  window.cliproxy = Object.freeze(/** @type {Cliproxy} */ ({
    language,
    request: (method, name, input) => request(method.toUpperCase(), name, input),
    get: (name, query) => request("GET", name, query),
    post: (name, body) => request("POST", name, body),
  }));
}
