// Draws a report's figures with plotly.js, saves them as SVG, and runs the threshold control.

const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, responsive: true };
const PAPER = { text: "#000", rule: "#000", grid: "#e6e6e6", paper: "#fff", font: "Helvetica, Arial, sans-serif" };

const specOf = (figure) => JSON.parse(figure.querySelector("[data-spec]").textContent);

// Colours are read from elements, because a token's own value is an unresolved light-dark().
function pageTheme(figure) {
  const panel = getComputedStyle(figure);
  return {
    text: panel.color,
    rule: getComputedStyle(figure.querySelector(".r-caption")).color,
    grid: panel.borderTopColor,
    paper: panel.backgroundColor,
    font: panel.fontFamily,
  };
}

function themed(layout, theme) {
  const axis = {
    automargin: true,
    fixedrange: true,
    zeroline: false,
    showline: true,
    linecolor: theme.rule,
    gridcolor: theme.grid,
    ticks: "outside",
    ticklen: 4,
    tickcolor: theme.rule,
    title: { standoff: 8, font: { size: 13 } },
  };
  const defaults = {
    font: { family: theme.font, size: 12, color: theme.text },
    paper_bgcolor: theme.paper,
    plot_bgcolor: theme.paper,
    margin: { t: 20, r: 12, b: 44, l: 48 },
    legend: { orientation: "h", x: 0, xref: "container", y: 0, yref: "container", yanchor: "bottom", traceorder: "normal", font: { size: 11 } },
    hoverlabel: { namelength: -1 },
    xaxis: axis,
    yaxis: axis,
  };
  return { ...layout, template: { layout: defaults } };
}

// The figure as it stands: for the threshold, with the chosen class and a line at the slider.
function current(figure) {
  const spec = specOf(figure);
  const select = figure.querySelector("select");
  if (select) {
    const x = figure.querySelector("input").value / 100;
    spec.data.forEach((trace, at) => (trace.visible = Math.floor(at / 2) === select.selectedIndex));
    spec.layout.shapes = [{ type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { color: "#8794a3", width: 1 } }];
  }
  return spec;
}

function showThreshold(figure) {
  const step = figure.querySelector("input").valueAsNumber;
  const counts = JSON.parse(figure.querySelector("select").selectedOptions[0].dataset.counts);
  const [tp, fp] = [counts.tp[step], counts.fp[step]];
  const [fn, tn] = [counts.positives - tp, counts.negatives - fp];
  const share = (part, rest) => (part + rest ? `${((100 * part) / (part + rest)).toFixed(1)}%` : "undefined");
  const values = {
    threshold: (step / 100).toFixed(2),
    sensitivity: share(tp, fn),
    specificity: share(tn, fp),
    precision: share(tp, fp),
    npv: share(tn, fn),
  };
  for (const output of figure.querySelectorAll("[data-show]")) output.value = values[output.dataset.show];
}

function draw(figure) {
  if (figure.querySelector("select")) showThreshold(figure);
  const { data, layout } = current(figure);
  return Plotly.react(figure.querySelector(".r-plot"), data, themed(layout, pageTheme(figure)), CONFIG);
}

async function save(figure) {
  const { data, layout } = current(figure);
  const size = { width: layout.width ?? Math.min(figure.clientWidth, 720), height: layout.height };
  const href = await Plotly.toImage({ data, layout: themed(layout, PAPER) }, { format: "svg", ...size });
  Object.assign(document.createElement("a"), { href, download: `${figure.dataset.figure}.svg` }).click();
}

// One at a time, so that the page answers while the rest are drawn.
async function drawAll(selector = ".r-plot") {
  for (const plot of document.querySelectorAll(selector)) {
    await draw(plot.closest("[data-figure]"));
    await new Promise((resume) => setTimeout(resume));
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-save]")) save(target.closest("[data-figure]"));
});
document.addEventListener("input", ({ target }) => {
  if (target.closest(".r-controls")) draw(target.closest("[data-figure]"));
});
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.(".r-plot")) Plotly.purge(target);
});
document.addEventListener("htmx:afterSwap", () => drawAll(".r-plot:empty"));
document.addEventListener("themechange", () => drawAll());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll());
// Printing takes its picture at once, in the paper's colours.
window.addEventListener("beforeprint", () => {
  for (const plot of document.querySelectorAll(".r-plot")) {
    const { data, layout } = current(plot.closest("[data-figure]"));
    Plotly.react(plot, data, themed({ ...layout, width: 620 }, PAPER), CONFIG);
  }
});
window.addEventListener("afterprint", () => drawAll());

drawAll();
