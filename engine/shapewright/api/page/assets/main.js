// Ties the parts together: links and history, keys, and what a change of size repaints.
"use strict";

(() => {
  const [tree, details, search] = [byId("tree"), byId("details"), byId("search")];

  function resize() {
    Controls.update();
    Outline.updateCosts();
    Outline.updateMarks();
    Tree.paint();
    repaint();
  }

  function show(entry, port, axis) {
    Tree.select(entry);
    return showDetails(entry, port, axis);
  }

  /** The selection is kept in the address, so that Back returns to it. */
  function pick(entry) {
    show(entry);
    if (entry.node) history.replaceState(null, "", `#${entry.node.number}`);
  }

  function enterDetails(target = null) {
    details.classList.add("open");
    (target ?? details).focus({ preventScroll: true });
    target?.scrollIntoView({ block: "nearest" });
  }

  function leaveDetails() {
    details.classList.remove("open");
    tree.focus({ preventScroll: true });
  }

  /** An address may come from another page, or from an older one of this model. */
  function visit(address) {
    const [node, port, axis] =
      address
        .match(/^#(\d+)(?:\.(\d+)\.(\d+))?$/)
        ?.slice(1)
        .map(Number) ?? [];
    if (!model.nodes[node]) return;
    const tensor = tensorAt(node, port);
    const hasAxis = axis < (tensor?.shape ?? tensor?.causes ?? []).length;
    byId("nodes").scrollIntoView({ block: "nearest" });
    enterDetails(show(Outline.ofNode[node], port, hasAxis ? axis : undefined));
  }

  document.onclick = (event) => {
    const address = event.target.closest("a")?.hash;
    const entry = Outline.entries[event.target.closest("[data-entry]")?.dataset.entry];
    if (address && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      if (address !== location.hash) history.pushState(null, "", address);
      visit(address);
    } else if (entry && !address) {
      const folds = !entry.node || event.target.matches(".fold");
      if (folds) Tree.fold(entry, !entry.isOpen);
      else details.classList.add("open");
      pick(entry);
    }
  };

  document.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key, target } = event;
    const next = target === tree && Tree.follow(key);
    if (next) pick(next);
    else if (target === tree && key === "Enter") enterDetails();
    else if (target === search && (key === "Enter" || key === "ArrowDown") && Tree.firstMatch()) {
      pick(Tree.firstMatch());
      tree.focus();
    } else if (key === "/" && target !== search) {
      byId("nodes").scrollIntoView({ block: "nearest" });
      search.focus();
      search.select();
    } else if (key === "Escape" && details.contains(target)) leaveDetails();
    else return;
    event.preventDefault();
  };

  byId("controls").oninput = resize;
  byId("close").onclick = leaveDetails;
  window.onpopstate = () => visit(location.hash);

  // The controls stay at the top, and the tree has the rest of the window.
  const observer = new ResizeObserver(() => {
    document.documentElement.style.setProperty("--controls", `${byId("controls").offsetHeight}px`);
    Tree.paint();
  });
  observer.observe(byId("controls"));
  window.onresize = Tree.paint;

  document.body.classList.toggle("uncosted", !model.isCosted);
  resize();
  showOverview();
  Tree.refilter();
  visit(location.hash || `#${model.start?.[0]}`);
})();
