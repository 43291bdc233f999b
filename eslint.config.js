import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  // `generated` holds the functions that the compiler wrote for the page.
  { languageOptions: { globals: { ...globals.browser, generated: "readonly" } } },
];
