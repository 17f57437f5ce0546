// Renders a report's data, adds the export buttons, and polls for updates in the live view.
"use strict";

function downloadFile(title, extension, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text]));
  link.download = `${title.toLowerCase().replace(/[^a-z0-9]+/g, "-")}.${extension}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function downloadRows(title, rows) {
  const isFormula = cell => typeof cell === "string" && /^[=+\-@\t\r]/.test(cell) && isNaN(cell);
  downloadFile(title, "csv", d3.csvFormatRows(rows.map(row => row.map(cell => isFormula(cell) ? `'${cell}` : cell))) + "\n");
}

function convertPlotToRows(plot) {
  const rows = plot.series.map(parseSeries).flatMap(series => series.dots.map(
      ([x, y, low, high]) => [series.name, x, plot.y.names[y] ?? y, low, high]));
  return [["series", plot.x.label, plot.y.label || "point", "low", "high"], ...rows];
}

// Sets the page size to that of the plot, so that the browser's "Save as PDF" gives one page.
function printPlot(plot) {
  const svg = drawPlot(plot);
  const sheet = d3.select("#sheet").html("");
  sheet.append("style").text(`@page { size: ${WIDTH}px ${+svg.getAttribute("height") + 1}px; margin: 0; }`);
  sheet.append(() => svg);
  document.body.classList.add("sheet");
  window.print();
}

window.addEventListener("afterprint", () => {
  document.body.classList.remove("sheet");
  d3.select("#sheet").html("");
});

function addHeader(parent, actions) {
  const header = parent.append("header");
  header.append("h2").text(item => item.title);
  for (const [name, onClick] of Object.entries(actions)) header.append("button").text(name).on("click", onClick);
}

function renderTables(selector, tables) {
  const scrollOffsets = d3.selectAll(`${selector} section > div`).nodes().map(node => node.scrollTop);
  const sections = d3.select(selector).html("").selectAll("section").data(tables).join("section");
  addHeader(sections, {CSV: table => downloadRows(table.title, table.rows)});
  const containers = sections.append("div");
  containers.append("table").selectAll("tr").data(table => table.rows).join("tr").each(function (row, index) {
    d3.select(this).selectAll(null).data(row).join(index === 0 ? "th" : "td").text(cell => cell);
  });
  containers.property("scrollTop", (_, index) => scrollOffsets[index] ?? 0);
}

function renderPage(page) {
  document.title = `${page.title} - airsum`;
  d3.select("h1").text(page.title);
  d3.select("#sentences").selectAll("p").data(page.sentences).join("p").text(sentence => sentence);
  renderTables("#leading", page.leading);
  const figures = d3.select("#plots").html("").selectAll("figure").data(page.plots).join("figure");
  addHeader(figures, {
    SVG: plot => downloadFile(plot.title, "svg", new XMLSerializer().serializeToString(drawPlot(plot))),
    PDF: printPlot,
    CSV: plot => downloadRows(plot.title, convertPlotToRows(plot)),
  });
  figures.append(drawPlot);
  figures.append("figcaption").text(plot => plot.note);
  renderTables("#trailing", page.trailing);
}

async function pollForUpdates(renderedJson) {
  try {
    const response = await fetch(location.pathname.replace(/\/?$/, "/page.json"));
    if (!response.ok) throw new Error(response.statusText);
    const text = await response.text();
    if (text !== renderedJson) renderPage(JSON.parse(renderedJson = text));
    d3.select("#live").text("Live");
  } catch {
    d3.select("#live").text("No longer live. If the run has ended, report.html in its output directory has the complete report.");
  }
  setTimeout(pollForUpdates, 1000, renderedJson);
}

const data = document.getElementById("data");
renderPage(JSON.parse(data.textContent));
if (data.dataset.live === "true") pollForUpdates("");
