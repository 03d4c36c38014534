// The tree of name scopes, nodes and function bodies, with the costs and marks under each entry.
"use strict";

const Outline = (() => {
  const MAX_SCOPE_DEPTH = 24;
  const ROWS_AT_FIRST = 60;
  /** The gravest comes last. */
  const MARKS = ["", "unknown", "warning", "fails", "error"];

  function add(parent, kind, label, node) {
    const entry = { parent, kind, label, node, children: [], isOpen: false };
    parent?.children.push(entry);
    return entry;
  }

  function scopeIn(parent, label) {
    parent.scopes ??= new Map();
    if (!parent.scopes.has(label)) parent.scopes.set(label, add(parent, "scope", label));
    return parent.scopes.get(label);
  }

  const root = add(null, "scope", "");
  const bodies = [root];
  const ofNode = [];
  for (const node of model.nodes) {
    const site = model.sites[node.site];
    bodies[node.site] ??= add(ofNode[site.caller], "function", site.function);
    const parts = node.name.split("/").filter(Boolean);
    const scopes = parts.splice(0, Math.min(parts.length - 1, MAX_SCOPE_DEPTH));
    const parent = scopes.reduce(scopeIn, bodies[node.site]);
    ofNode.push(add(parent, "node", parts.join("/") || node.name, node));
  }

  /** Each after its parent. A scope that holds just one entry is merged with that. */
  const entries = [Object.assign(root, { depth: 0, number: 0, isOpen: true })];
  for (const parent of entries) {
    parent.children = parent.children.map((entry) => {
      while (entry.kind === "scope" && entry.children.length === 1) {
        const [only] = entry.children;
        entry = Object.assign(only, { label: `${entry.label}/${only.label}` });
      }
      entries.push(
        Object.assign(entry, { parent, depth: parent.depth + 1, number: entries.length }),
      );
      return entry;
    });
  }

  /** Calls `merge` with each entry and its parent, once the entry has taken in all its own. */
  function upwards(merge) {
    for (let i = entries.length - 1; i > 0; i--) merge(entries[i], entries[i].parent);
  }

  for (const entry of entries) entry.count = entry.node ? 1 : 0;
  upwards((entry, parent) => (parent.count += entry.count));

  /** Multiply-adds, parameters and weight bytes add up. The peak is the greatest. */
  function updateCosts() {
    for (const entry of entries)
      entry.cost = entry.node?.cost?.map(Sizes.value) ?? [0n, 0n, 0n, 0n];
    upwards((entry, { cost }) => {
      entry.cost.forEach((own, i) => {
        if (typeof own !== "bigint" || cost[i] === OPEN) cost[i] = OPEN;
        else if (typeof cost[i] === "bigint")
          cost[i] = i < 3 ? cost[i] + own : greater(cost[i], own);
      });
    });
  }

  const greater = (a, b) => (a > b ? a : b);

  for (const entry of entries) entry.omitted = new Set(Object.keys(entry.node?.omitted ?? {}));
  upwards((entry, parent) => entry.omitted.forEach((what) => parent.omitted.add(what)));

  function updateMarks() {
    for (const entry of entries) entry.mark = entry.markInside = "";
    [[], model.causes, model.warnings, Sizes.failures, model.errors].forEach((findings, i) => {
      for (const { node } of findings) if (node !== null) ofNode[node].mark = MARKS[i];
    });
    upwards((entry, parent) => {
      const marks = [entry.mark, entry.markInside, parent.markInside];
      parent.markInside = MARKS.findLast((mark) => marks.includes(mark));
    });
  }

  function searchText({ name, op, outputs }) {
    const tensors = outputs.filter(Boolean).map(({ name, dtype = "", shape = [] }) => {
      return `${name} ${dtype}[${shape.map((axis) => model.formulas[axis][0]).join(", ")}]`;
    });
    return visible([name, op, ...tensors].join(" ")).toLowerCase();
  }

  /** Whether an entry has all these words. */
  function matches(entry, words) {
    if (entry.kind === "scope") return false;
    entry.text ??= entry.node ? searchText(entry.node) : visible(entry.label).toLowerCase();
    return words.every((word) => entry.text.includes(word));
  }

  /** Shows the entries that pass a test, with all that lead to them. */
  function filter(test) {
    for (const entry of entries) entry.isShown = test(entry);
    upwards((entry, parent) => (parent.isShown ||= entry.isShown));
  }

  const shownIn = (entry) => entry.children.filter((child) => child.isShown);

  /** Opens level after level, while the rows are few. */
  function openFirstLevels() {
    for (const entry of entries) entry.isOpen = entry === root;
    let level = shownIn(root);
    for (let count = level.length; level.length; count += level.length) {
      const next = level.flatMap(shownIn);
      if (count > 1 && count + next.length > ROWS_AT_FIRST) return;
      for (const entry of level) entry.isOpen = true;
      level = next;
    }
  }

  /** The entries that can be seen, from the top down. */
  function rows() {
    const [found, pending] = [[], [root]];
    while (pending.length) {
      const entry = pending.pop();
      const children = shownIn(entry);
      entry.isExpandable = children.length > 0;
      children.forEach((child, i) =>
        Object.assign(child, { position: i + 1, among: children.length }),
      );
      if (entry !== root) found.push(entry);
      if (entry.isOpen) for (const child of children.reverse()) pending.push(child);
    }
    return found;
  }

  return {
    root,
    entries,
    ofNode,
    updateCosts,
    updateMarks,
    matches,
    filter,
    openFirstLevels,
    rows,
  };
})();
