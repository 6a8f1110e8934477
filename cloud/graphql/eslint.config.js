import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config({ ignores: ["dist"] }, js.configs.recommended, {
  files: ["src/*.ts"],
  extends: [typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: { eqeqeq: ["error", "always", { null: "ignore" }] },
});
