import { Store } from "./store";

export type Theme = "light" | "dark";

const KEY = "waybill.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function applyTheme(): Theme {
  const chosen = localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");
  return (document.documentElement.dataset.theme = chosen === "dark" ? "dark" : "light");
}

export const theme = new Store(applyTheme());
system.addEventListener("change", () => theme.set(applyTheme()));

export function toggleTheme() {
  localStorage.setItem(KEY, theme.get() === "dark" ? "light" : "dark");
  theme.set(applyTheme());
}

/** A colour of styles/theme.css, for what is drawn on a canvas. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
