// Enlarging a figure, and ringing in the figures what a table's row names.
const viewer = document.body.appendChild(element("dialog", { ariaLabel: "Enlarged figure" }));

// It is a step in the history, so that Back closes it and leaves the page as it was.
function enlarge(figure) {
  const picture = figure.querySelector(".picture").cloneNode(true);
  const image = picture.querySelector("img");
  image.style.width = `clamp(${image.getAttribute("width")}px, 95vw, ${1.5 * image.getAttribute("width")}px)`;
  viewer.replaceChildren(element("button", { textContent: "Close", onclick: () => viewer.close() }), picture);
  viewer.showModal();
  viewer.scrollTo(0, 0);
  picture.querySelector(".ring")?.scrollIntoView({ block: "center", inline: "center" });
  history.pushState("enlarged", "");
}
viewer.addEventListener("close", () => history.state === "enlarged" && history.back());
addEventListener("popstate", () => viewer.close());
for (const figure of all("figure")) {
  for (const handle of all(".picture, .enlarge", figure)) handle.addEventListener("click", () => enlarge(figure));
}

const spotted = (of) => all("figure script").filter((script) => script.dataset.of === of);

// Returns the figures that show it.
function ring(of, label) {
  const figures = [];
  for (const script of spotted(of)) {
    const picture = script.parentElement.querySelector(".picture");
    for (const old of all(".ring", picture)) old.remove();
    script.spots ??= new Map(Object.entries(JSON.parse(script.textContent)));
    for (const [x, y] of script.spots.get(label) ?? []) {
      picture.append(element("span", { className: "ring", title: label, style: `left: ${x / 10}%; top: ${y / 10}%` }));
    }
    if (script.spots.has(label)) figures.push(script.parentElement);
  }
  return figures;
}
