// What the pages need beyond the theme. Each works, less well, without it.

const SMALLEST_EQUATION = 0.75; // of its natural size; any smaller is hard to read
const all = (selector) => [...document.querySelectorAll(selector)];

function fitEquations() {
  const boxes = all("div.math mjx-container");
  for (const box of boxes) box.firstChild.style.fontSize = "";
  const shares = boxes.map((box) => box.clientWidth / box.scrollWidth);
  boxes.forEach((box, at) => {
    if (shares[at] < 1) {
      box.firstChild.style.fontSize = `${Math.max(0.98 * shares[at], SMALLEST_EQUATION)}em`;
    }
  });
}

function markWhatScrolls() {
  const boxes = ".mrl-table, .pst-scrollable-table-container, .text_html, div.math mjx-container, .bd-article pre";
  for (const box of all(".mrl-scrolls")) box.classList.remove("mrl-scrolls");
  for (const box of all(boxes).filter((box) => box.scrollWidth > box.clientWidth + 1)) {
    box.classList.add("mrl-scrolls");
    box.tabIndex = 0;
  }
}

const articleWidth = () => document.querySelector(".bd-article-container").clientWidth;
let laidOutWidth;

// Laying out can shift the page, so a drawer or a phone's address bar must not cause it.
function layOutForNewWidth() {
  if (articleWidth() !== laidOutWidth) layOut();
}

function layOut() {
  laidOutWidth = articleWidth();
  fitEquations();
  markWhatScrolls();
}

// In the dark theme, light and dark change places and each hue stays. Dim colours are then lifted.
document.body.insertAdjacentHTML("beforeend", `
  <svg width="0" height="0" aria-hidden="true" style="position: fixed">
    <filter id="mrl-dark" color-interpolation-filters="sRGB">
      <feColorMatrix values=".333 -.667 -.667 0 1  -.667 .333 -.667 0 1  -.667 -.667 .333 0 1  0 0 0 1 0"/>
      <feComponentTransfer>
        ${[..."RGB"].map((part) => `<feFunc${part} type="table" tableValues="0 .14 .44 .6 .7 .78 .86 .93 1"/>`).join("")}
      </feComponentTransfer>
    </filter>
  </svg>`);

function enlarge(figure) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "mrl-enlarged" });
  const close = Object.assign(document.createElement("button"), { textContent: "Close" });
  const copy = Object.assign(new Image(), { src: figure.src, alt: figure.alt });
  dialog.append(close, copy);
  dialog.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
}

for (const figure of all("img.mrl-figure")) {
  const button = document.createElement("button");
  Object.assign(button, { className: "mrl-enlarge", title: "Enlarge the figure" });
  button.onclick = () => enlarge(figure);
  const picture = figure.parentElement;
  picture.replaceWith(button);
  button.append(picture);
}

// On a phone the contents are a drawer, which would stay open over the section chosen.
for (const link of all(".bd-sidebar-secondary a")) {
  link.addEventListener("click", () => {
    for (const toggle of all("input.sidebar-toggle")) toggle.checked = false;
  });
}

// Search results put the very words asked for first, and quote only prose.
// A page opened from disk may not read others.
if (typeof Search !== "undefined") {
  DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";
  const asked = splitQuery((new URLSearchParams(location.search).get("q") ?? "").toLowerCase());
  Scorer.score = ([page, , , , score]) => {
    const uses = Math.min(...asked.map((word) => +WORD_COUNTS[page]?.[word] || 0));
    return uses ? 20 + score + uses / (uses + 1) : score;
  };
  const summarise = Search.makeSearchSummary;
  Search.makeSearchSummary = (html, stems, anchor) => summarise(html, [...stems, ...asked], anchor);
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html").querySelector("article");
    for (const part of page.querySelectorAll(".headerlink, script, style, summary, pre")) part.remove();
    for (const maths of page.querySelectorAll(".math")) maths.replaceWith("…");
    for (const cell of page.querySelectorAll("td, th, p")) cell.append(" ");
    return (page.querySelector(`[id="${anchor?.slice(1)}"]`) ?? page).textContent;
  };
}

// Paper cannot be unfolded, so solutions are printed open.
addEventListener("beforeprint", () => {
  for (const solution of all(".tag_hide-cell details")) solution.open = true;
});

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  layOut();
  addEventListener("resize", layOutForNewWidth);
  addEventListener("toggle", (event) => event.target.querySelector("table, .math, pre") && layOut(), true);
  document.querySelector(".bd-sidebar-primary").ontransitionend = layOutForNewWidth;
  // Typesetting has moved whatever a link pointed to.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
    document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
  }
  document.documentElement.dataset.laidOut = "true";
});
