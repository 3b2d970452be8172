// Sorting and searching. A table's rows live as JSON, and only those in view become elements.
const collator = new Intl.Collator(undefined, { numeric: true });
const counted = (number) => number.toLocaleString("en");

// The number that a cell starts with, or NaN. "<1%" sorts just below "1%".
function leadingNumber(text) {
  const value = parseFloat(text.replace(/[<>≤≥,]/g, "").replaceAll("−", "-").replace("∞", "Infinity"));
  return value + ({ "<": -1e-9, ">": 1e-9 }[text[0]] ?? 0);
}

function plain(text) {
  return text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/\s+/g, " ").trim();
}

for (const listing of all(".searchable")) {
  const data = JSON.parse(listing.querySelector("script").textContent);
  const rows = data.rows.map((cells, at) => ({ cells, at }));
  const headings = all("th", listing);
  const [body, search, status, more, found, scroll] = ["tbody", "input", "output", ".more", ".found", ".scroll"].map(
    (selector) => listing.querySelector(selector),
  );
  const noun = plain(headings[0].textContent);
  const isDrawn = spotted(listing.dataset.of).length > 0;
  const pageSize = body.rows.length;
  let order = rows;
  let limit = pageSize;
  let named;

  // A row that the search names comes first, with or without its noun: "37" or "block 37".
  function matching(query) {
    const name = query.startsWith(`${noun} `) ? query.slice(noun.length + 1) : null;
    const [exact, byName, others] = [[], [], []];
    for (const row of order) {
      const label = (row.label ??= plain(row.cells[0]));
      if (label === query || label === name) exact.push(row);
      else if (label.includes(name ?? query)) (order === rows ? byName : others).push(row);
      else if ((row.text ??= row.cells.map(plain).join("\n")).includes(query)) others.push(row);
    }
    const matches = [...exact, ...byName, ...others];
    return [matches, matches.length === 1 ? matches[0] : exact[0]];
  }

  function choose(row) {
    const figures = ring(listing.dataset.of, row?.cells[0]);
    const links = figures.map((figure) =>
      element("a", { href: `#${figure.id}`, textContent: figure.querySelector("b").textContent.slice(0, -1) }),
    );
    if (!row) found.replaceChildren("Click a name to find it in the figures.");
    else if (!links.length) found.replaceChildren(`“${row.cells[0]}” is in none of the figures.`);
    else found.replaceChildren(`“${row.cells[0]}” is ringed in `, ...links.flatMap((link) => [", ", link]).slice(1), ".");
  }

  function show() {
    const query = plain(search.value);
    const [matches, best] = query ? matching(query) : [order];
    body.replaceChildren();
    for (const row of matches.slice(0, limit)) {
      const line = body.insertRow();
      row.cells.forEach((textContent, i) => Object.assign(line.insertCell(), { textContent, className: headings[i].className }));
      if (isDrawn) line.cells[0].replaceChildren(element("button", { textContent: row.cells[0], onclick: () => choose(row) }));
    }
    const shown = body.rows.length;
    status.value = query
      ? `${counted(matches.length)} of ${counted(rows.length)} rows match${shown < matches.length ? `; ${counted(shown)} shown` : ""}`
      : `${counted(shown)} of ${counted(rows.length)} rows`;
    more.hidden = shown === matches.length;
    if (isDrawn && (best !== named || !found.textContent)) choose((named = best));
    fit(scroll);
  }

  // Rounded numbers come with the ranks of their full values, in which 0 is missing.
  function sortBy(heading, column) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const [ranks, numeric] = [data.ranks[column], heading.classList.contains("number")];
    const keyOf = (row) => (ranks ? ranks[row.at] || NaN : numeric ? leadingNumber(row.cells[column]) : NaN);
    const byText = (a, b) => collator.compare(a.row.cells[column], b.row.cells[column]);
    order = rows
      .map((row) => ({ row, key: keyOf(row) }))
      .sort((a, b) => isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key || byText(a, b)))
      .map((item) => item.row);
    scroll.scrollTop = 0;
    show();
  }

  listing.everyRow = () => order.map((row) => row.cells);
  headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(heading, column)));
  search.addEventListener("input", show);
  more.addEventListener("click", () => {
    limit += pageSize;
    show();
  });
  // On the way back to a page, the browser fills the box again and fires no input event.
  addEventListener("pageshow", () => setTimeout(show));
  show();
}
