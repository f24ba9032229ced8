async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  // MathJax loads in the background, and may be late on a busy machine.
  for (let i = 0; i < 600 && all(".math").length && !window.MathJax?.startup?.promise; i++) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  await window.MathJax?.startup?.promise;
  all("details").forEach((fold) => (fold.open = true));
  all(".toggle-hidden").forEach((fold) => fold.classList.remove("toggle-hidden"));
  await document.fonts.ready;

  const problems = [];
  const report = (kind, elements, describe) =>
    problems.push(...elements.map((element) => `${kind}: ${describe(element)}`));
  const text = (element) => element.textContent.trim().slice(0, 80);

  report("broken formula", all("[data-mjx-error]"), (e) => e.dataset.mjxError);
  report("broken formula", all(".math").filter((e) => !e.querySelector("mjx-container")), text);
  // A formula whose dollars do not pair is left as text.
  const isStray = (node) => node.nodeType === Node.TEXT_NODE && /\$|\\\w/.test(node.data);
  const prose = all("article p").filter((e) => !e.closest(".cell_output"));
  report("broken formula", prose.filter((e) => [...e.childNodes].some(isStray)), text);
  report(
    "no description",
    all("article img").filter((image) => !image.alt || /\.png$/.test(image.alt)),
    (image) => image.getAttribute("src").slice(0, 80),
  );

  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) problems.push("scrolls sideways: the page");
  // The theme makes the article a scrolling box, which would hide the overflow from that test.
  report(
    "scrolls sideways",
    all("main, .bd-article-container, article").filter((e) => e.scrollWidth > e.clientWidth + 1),
    (e) => e.className,
  );
  return problems;
}
