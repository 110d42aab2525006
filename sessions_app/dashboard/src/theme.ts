// Runs before the first paint of every page, so that the wrong theme never flashes.
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme(): void {
  const chosen = localStorage.getItem("craft:theme");
  const isDark = chosen === "dark" || (chosen !== "light" && systemIsDark.matches);
  document.documentElement.toggleAttribute("data-dark", isDark);
}

applyTheme();
systemIsDark.addEventListener("change", applyTheme);
addEventListener("storage", applyTheme);
