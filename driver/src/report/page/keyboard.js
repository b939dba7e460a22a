// A list, a graph or a timeline is one stop for Tab, and the arrow keys move within it.

const PAGE_STEP = 15;

/** Enter and Space click the item that has the focus. If only some items are `major`, then Up and
    Down move between those, and Left and Right between all. */
function navigate(panel, items, { current, major } = {}) {
  const isShown = (item) => !item.hasAttribute("hidden");
  let stop = [document.activeElement, current].find((item) => items.includes(item) && isShown(item)) ??
    items.find(isShown);
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;

  const enter = (item) => {
    stop.tabIndex = -1;
    (stop = item).tabIndex = 0;
  };
  panel.onclick = ({ target }) => {
    const item = items.find((item) => item.contains(target));
    if (item) enter(item);
  };
  panel.onkeydown = (event) => {
    const { key, target } = event;
    if (!items.includes(target) || event.altKey || event.ctrlKey || event.metaKey) return;
    const sideways = major ? { ArrowLeft: -1, ArrowRight: 1 }[key] : undefined;
    const step = sideways ??
      { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE_STEP, PageDown: PAGE_STEP, Home: -Infinity, End: Infinity }[key];
    if (step) {
      const row = items.filter((item) => item === target || (isShown(item) && (sideways || !major || major(item))));
      enter(row[Math.max(0, Math.min(row.length - 1, row.indexOf(target) + step))]);
      stop.focus({ preventScroll: true });
      stop.scrollIntoView({ block: "nearest" });
    } else if (key === "Enter" || key === " ") {
      target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    } else return;
    event.preventDefault();
  };
}
