/** The panel's languages. */
type Language = "en" | "zh-CN" | "zh-TW" | "ru";

/** What `cliproxy.js` gives a page. */
interface Cliproxy {
  /** The panel's language, or the browser's when the page is opened alone. */
  language: Language;
  request(method: string, name: string, input?: any): Promise<any>;
  get(name: string, query?: object): Promise<any>;
  post(name: string, body?: unknown): Promise<any>;
}

declare var cliproxy: Cliproxy;
