import js from "@eslint/js";
import html from "eslint-plugin-html";
import globals from "globals";

export default [
  { ignores: ["sdk/page/uplot/"] },
  js.configs.recommended,
  { ignores: ["tests/**/*.mjs"], languageOptions: { globals: { ...globals.browser, cliproxy: "readonly" } } },
  { files: ["tests/**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["sdk/page/{panel,routes}.js"], languageOptions: { sourceType: "script" } },
  { files: ["**/*.html"], plugins: { html } },
];
