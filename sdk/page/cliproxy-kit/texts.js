// A page's texts and the kit's own, in the panel's language.
import { write } from "./dom.js";

/** @typedef {Partial<Record<Language, Record<string, string>>>} Translations */

/** @param {Translations} translations */
function translator(translations) {
  const { language } = cliproxy;
  /** @type {Language[]} */
  const wanted = language.startsWith("zh") ? [language, "zh-CN", "zh-TW", "en"] : [language, "en"];
  const tables = [...wanted.map((tag) => translations[tag]), ...Object.values(translations)];
  /** @type {(key: string, values?: Record<string, unknown>) => string} */
  return (key, values = {}) => {
    const text = tables.find((table) => table && Object.hasOwn(table, key))?.[key] ?? key;
    return text.replace(/\{(\w+)\}/g, (mark, name) => (Object.hasOwn(values, name) ? `${values[name]}` : mark));
  };
}

/**
 * Fills each `data-text="key"` element, and gives the function that looks up a text.
 * @param {Translations} translations
 */
export function texts(translations) {
  const text = translator(translations);
  document.documentElement.lang = cliproxy.language;
  for (const marked of document.querySelectorAll("[data-text]")) {
    write(marked, text(marked.getAttribute("data-text") ?? ""));
  }
  document.title ||= document.querySelector("h1")?.textContent ?? "";
  return text;
}

export const own = translator({
  en: {
    loading: "Loading…",
    empty: "Nothing here yet.",
    previous: "Previous",
    next: "Next",
    rows: "{first}–{last} of {count}",
    cancel: "Cancel",
    confirm: "Confirm",
    done: "Done.",
    retry: "Try again",
    copy: "Copy",
    copied: "Copied",
    close: "Close",
  },
  "zh-CN": {
    loading: "加载中…",
    empty: "暂无数据。",
    previous: "上一页",
    next: "下一页",
    rows: "第 {first}–{last} 条，共 {count} 条",
    cancel: "取消",
    confirm: "确认",
    done: "已完成。",
    retry: "重试",
    copy: "复制",
    copied: "已复制",
    close: "关闭",
  },
  "zh-TW": {
    loading: "載入中…",
    empty: "尚無資料。",
    previous: "上一頁",
    next: "下一頁",
    rows: "第 {first}–{last} 筆，共 {count} 筆",
    cancel: "取消",
    confirm: "確認",
    done: "已完成。",
    retry: "重試",
    copy: "複製",
    copied: "已複製",
    close: "關閉",
  },
  ru: {
    loading: "Загрузка…",
    empty: "Пока ничего нет.",
    previous: "Назад",
    next: "Вперёд",
    rows: "{first}–{last} из {count}",
    cancel: "Отмена",
    confirm: "Подтвердить",
    done: "Готово.",
    retry: "Повторить",
    copy: "Копировать",
    copied: "Скопировано",
    close: "Закрыть",
  },
});
