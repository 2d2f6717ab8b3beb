// Takes the language and the colours from the management panel that frames the page.
/* exported language */

/**
 * Storage can be blocked, a record can be in an unknown form, and a parent of another origin is closed.
 * @template T
 * @param {() => T} read
 */
function attempt(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const panel = attempt(() => (parent !== window && parent.document ? parent : undefined));

/** @type {(tag: string) => Language | undefined} */
function offered(tag) {
  if (/^zh\b/i.test(tag)) return /-(hant|tw|hk|mo)\b/i.test(tag) && !/-hans\b/i.test(tag) ? "zh-TW" : "zh-CN";
  return /** @type {const} */ (["en", "ru"]).find((known) => tag.split("-")[0] === known);
}

const language =
  [panel?.document.documentElement.lang ?? "", ...navigator.languages].map(offered).find(Boolean) ?? "en";

// Only cliproxy-kit.css reads these, so a page without it keeps its own look.
if (panel) {
  const COLOURS = [
    "bg-secondary", "bg-primary", "text-primary", "text-secondary",
    "border-color", "primary-color", "success-color", "error-color",
  ];
  const source = panel.document.documentElement;
  const { style } = document.documentElement;
  const follow = () => {
    const computed = panel.getComputedStyle(source);
    for (const name of COLOURS) style.setProperty(`--panel-${name}`, computed.getPropertyValue(`--${name}`));
    style.setProperty("--panel-scheme", source.dataset.theme === "dark" ? "dark" : "light");
    dispatchEvent(new Event("cliproxy-theme"));
  };
  const observer = new MutationObserver(follow);
  observer.observe(source, { attributeFilter: ["data-theme"] });
  addEventListener("pagehide", (event) => event.persisted || observer.disconnect());
  style.setProperty("--panel-toolbar", "76px");
  style.setProperty("--panel-font", panel.getComputedStyle(panel.document.body).fontFamily);
  follow();
}
