// Links into the page's folder, folded sections, and tables that are wider than the text.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A page that was copied out of its folder keeps no link that needs the folder.
const trail = document.querySelector(".trail");
if (trail && decodeURIComponent(location.pathname).replace(/report(\.html)?$/, "").endsWith(`/${trail.dataset.home}/`)) {
  for (const link of all("[data-file]")) link.href = link.dataset.file;
} else {
  trail?.remove();
  for (const link of all("[data-file]")) link.closest(".files").remove();
}

function unfold(id) {
  const target = document.getElementById(id);
  const fold = target?.closest("details") ?? target?.querySelector(":scope > details");
  if (fold) fold.open = true;
}
unfold(location.hash.slice(1));
addEventListener("click", ({ target }) => target.hash && unfold(target.hash.slice(1)));
addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});

// A table first takes the margins, then breaks its numbers' lines, and only then scrolls and says so.
function fit(scroll) {
  const overflows = () => scroll.scrollWidth > scroll.clientWidth;
  scroll.classList.remove("broad", "tight");
  if (overflows()) scroll.classList.add("broad");
  if (overflows()) scroll.classList.add("tight");
  scroll.previousElementSibling.hidden = !overflows();
}
for (const scroll of all(".scroll")) {
  scroll.before(element("p", { className: "sideways", textContent: "Scroll sideways for more columns →", hidden: true }));
}
const fitAll = () => all(".scroll").forEach(fit);
fitAll();
addEventListener("resize", fitAll);
addEventListener("toggle", fitAll, true);
