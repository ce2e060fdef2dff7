// Each kind of fault on the open page, at its present width, with the things that have it.
async () => {
  const all = (selector) => [...document.querySelectorAll(`article.bd-article :is(${selector})`)];
  const unfolded = all("pre").filter((code) => !code.closest(".tag_hide-input .cell_input"));
  for (const fold of all("details")) fold.open = true;
  for (const motion of document.getAnimations()) motion.finish(); // the sidebar slides on a resize
  layOut();
  await new Promise((done) => requestAnimationFrame(done));

  const laptop = innerWidth >= 1280;
  const opening = (element) => element.textContent.trim().slice(0, 70);
  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;
  const scroller = (table) => table.closest(".mrl-table, .pst-scrollable-table-container, .output");
  const wideTables = all("table").filter((table) => scroller(table) && overflows(scroller(table)));
  const tex = (box) => MathJax.startup.document.getMathItemsWithin(box.closest(".math"))[0].math;
  const equation = (box) => {
    const number = box.closest(".math").querySelector(".eqno")?.innerText ?? "";
    return `${number} ${tex(box).trim()}`;
  };
  const smallestLabel = (image) => {
    const svg = decodeURIComponent(image.currentSrc);
    const sizes = [...svg.matchAll(/scale\(([\d.]+) -\1\)/g)].map((match) => 100 * match[1]);
    return (Math.min(...sizes) * image.clientWidth) / svg.match(/width='([\d.]+)pt/)[1];
  };
  const columns = (code) => {
    const pen = document.createElement("canvas").getContext("2d");
    const { fontSize, fontFamily, paddingLeft } = getComputedStyle(code);
    pen.font = `${fontSize} ${fontFamily}`;
    return (code.clientWidth - 2 * parseFloat(paddingLeft)) / pen.measureText("0").width;
  };
  const texts = (selector, pattern) =>
    all(selector).map((element) => element.innerText).filter((text) => pattern.test(text));

  const faults = {
    "broken image": all("img").filter((image) => !image.naturalWidth).map((image) => image.alt),
    "no alt text": all("img").filter((i) => !i.alt.includes(" ")).map((i) => i.src.slice(0, 70)),
    "figure labels under 9.5 px": all("img.mrl-figure")
      .filter((image) => image.naturalWidth && smallestLabel(image) < 9.5)
      .map((image) => `${image.alt}: ${smallestLabel(image).toFixed(1)} px`),
    "bad maths": all("mjx-merror, [mathcolor=red], mjx-math [style*=red]").map(equation),
    "unrendered maths": all(".math:not(:has(mjx-container))").map(opening),
    "equation too wide": all("div.math mjx-container")
      .filter(overflows)
      .map((box) => `${equation(box)}: ${box.scrollWidth} px in ${box.clientWidth}`),
    "stray markup": texts("p:not(:has(code))", /\\\(|\$.+\$|\{(glue|eq|cite)/),
    "raw Python in a result": texts(
      ".mrl-caption, .mrl-claim, .mrl-check",
      /\[([-\d.e]+,? ){2,}[-\d.e]+\]|\['|np\.\w+\(|array\(/,
    ),
    "code wrapped": all("pre")
      .filter((code) => getComputedStyle(code).whiteSpace !== "pre")
      .map(opening),
    "line of code too long": (laptop ? unfolded : []).flatMap((code) =>
      code.textContent.split("\n").filter((line) => line.length > columns(code)),
    ),
    "table too wide": (laptop ? wideTables : []).map(opening),
    "table scrolls unseen": wideTables
      .filter(
        (table) =>
          !getComputedStyle(scroller(table), "::before").content.includes("Scroll") ||
          getComputedStyle(table.rows[1].cells[0]).position !== "sticky",
      )
      .map(opening),
    "slider without a name or a value": all("input[type=range]")
      .filter((input) => !input.ariaLabel || !input.ariaValueText)
      .map((input) => input.outerHTML.slice(0, 70)),
    "code with no result": all(".tag_hide-input:not(:has(.cell_output *))")
      .filter((cell) => cell.querySelector("summary").textContent.includes("Show the code"))
      .map((cell) => opening(cell.querySelector("pre"))),
    "claim touches its neighbour": all(".mrl-claim")
      .filter((claim) => {
        const above = claim.closest(".output")?.previousElementSibling?.lastElementChild;
        const before = claim.previousElementSibling ?? above;
        return claim.getBoundingClientRect().top - before?.getBoundingClientRect().bottom < 8;
      })
      .map((claim) => claim.id),
    "constant in place of a default": texts(".sig .default_value", /^[A-Z][A-Z_]+$|^</),
    "sideways scrolling":
      overflows(document.documentElement) || overflows(document.querySelector(".bd-article-container"))
        ? all("*")
            .filter((part) => part.getBoundingClientRect().right > innerWidth)
            .filter((part) => !part.closest(".mrl-scrolls"))
            .slice(0, 1)
            .map((part) => opening(part.closest("p, li") ?? part))
        : [],
  };
  return Object.entries(faults).flatMap(([kind, found]) =>
    found.map((what) => `${kind} at ${innerWidth} px: ${what}`),
  );
}
