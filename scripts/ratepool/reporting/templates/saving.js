// Saving what the page shows, from the page itself.
const PRINT_SCALE = 2.5; // from a figure's width on the page to 300 dots an inch
const MOST_PIXELS = 16e6; // that every browser's canvas can hold

function asPng(image) {
  if (image.src.startsWith("data:image/png")) return image.src;
  const [width, height] = ["width", "height"].map((side) => image.getAttribute(side));
  const scale = Math.min(PRINT_SCALE, Math.sqrt(MOST_PIXELS / (width * height)));
  const canvas = element("canvas", { width: scale * width, height: scale * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

// A spreadsheet would take "3/12" for a date, "−2" for text, and "=1+1" for a formula.
function csvCell(text) {
  if (/^[-−][\d.]+$/.test(text)) return text.replace("−", "-");
  const safe = text.replace(/^(\d+) ?\/ ?(\d+)$/, "$1 of $2").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
  return `"${safe.replaceAll('"', '""')}"`;
}

// A footnote's mark must not run into the number before it.
function cellText(cell) {
  return [...cell.childNodes].map((node) => (node.tagName === "SUP" ? ` [${node.textContent}]` : node.textContent)).join("");
}

function asCsv(listing) {
  const [headings, ...shown] = all("tr", listing).map((row) => [...row.cells].map(cellText));
  const lines = [headings, ...(listing.everyRow?.() ?? shown)].map((cells) => `${cells.map(csvCell).join(",")}\n`);
  return URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
}

for (const button of all("[data-save]")) {
  const [format, block] = [button.dataset.save, button.closest("[data-name]")];
  const image = block.querySelector("img");
  const content = { csv: () => asCsv(block), png: () => asPng(image), svg: () => image.src }[format];
  const stem = format === "csv" ? `${block.dataset.name}_as_shown` : block.dataset.name;
  button.addEventListener("click", () => element("a", { href: content(), download: `${stem}.${format}` }).click());
}
