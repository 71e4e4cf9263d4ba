// The search box and the theme, and the start of everything else.

function setUpTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  function setDark(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    announce("redraw");
  }
  byId("theme").addEventListener("click", () => setDark(document.documentElement.dataset.theme !== "dark"));
  preference.addEventListener("change", () => setDark(preference.matches));
  setDark(preference.matches);
}

function setUpSearch() {
  const box = byId("search");
  box.addEventListener("input", () => {
    search(box.value);
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    byId("tree").focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.target !== box) choose(undefined);
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
}

document.title = byId("title").textContent = data.title;
if (trees.stages) {
  for (const id of ["flame-view", "tree-view"]) {
    byId(id).prepend(html("option", { value: "stages" }, "by stage"));
    byId(id).value = "stages";
  }
}
setUpTheme();
setUpSearch();
setUpSummary();
setUpTree();
setUpDetails();
setUpDiff();
setUpFlame();
setUpTimeline();
setUpGraph();
setUpCharts();
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (drawnWidth !== innerWidth) announce("redraw");
  drawnWidth = innerWidth;
});
