// Opens the folds that a link leads into, and fills those whose content was deferred.

/** @param {EventTarget | null} fold */
function fillFold(fold) {
  const deferred = fold instanceof HTMLDetailsElement && fold.querySelector(":scope > noscript.deferred");
  // It is the page's own markup, in which all foreign text is escaped.
  if (deferred) deferred.outerHTML = deferred.textContent ?? "";
}

/** @param {string} fragment @returns {HTMLElement | null} What it names. */
function unfold(fragment) {
  const id = fragment.slice(1);
  fillFold(document.getElementById(id.replace(/^object-(\d+)-\d+$/, "release-$1")));
  const target = document.getElementById(id);
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement?.closest("details")) fold.open = true;
  return target;
}

document.addEventListener("toggle", ({ target }) => fillFold(target), true);
document.addEventListener("click", ({ target }) => unfold((target instanceof Element && target.closest("a")?.hash) || ""));
addEventListener("hashchange", () => unfold(location.hash)?.scrollIntoView());
unfold(location.hash)?.scrollIntoView();
