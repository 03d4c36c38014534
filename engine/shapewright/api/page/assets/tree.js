// Shows the outline. Only the rows in view are elements, so its size makes no difference.
"use strict";

const Tree = (() => {
  const MARGIN_ROWS = 6;
  const [view, canvas] = [byId("tree"), byId("rows")];
  let [rows, words, current] = [[], [], null];

  const rowHeight = () => parseFloat(getComputedStyle(view).getPropertyValue("--row"));

  function share(entry) {
    const [own, all] = [entry.cost[0], Outline.root.cost[0]];
    return typeof own === "bigint" && typeof all === "bigint" && all
      ? Number(own) / Number(all)
      : 0;
  }

  function row(entry, index) {
    const { node } = entry;
    const ports = node?.outputs.flatMap((tensor, port) => (tensor ? [port] : [])) ?? [];
    const mark = entry.mark || (!entry.isOpen && entry.markInside);
    const badge = mark && element(`span.badge.${mark}`, mark);
    const more = ports.length > 1 && ` +${ports.length - 1}`;
    const figure = (i) => entry.cost[i] !== 0n && figureText(entry, i);
    const made = element(
      `div.row.is-${node?.kind ?? entry.kind}${mark ? `.marked-${mark}` : ""}`,
      element("span.label", element("span.fold"), element("span.text", entry.label), badge),
      element("span.op", node ? node.op : counted(entry.count, "node")),
      element("span.tensor", ports.length > 0 && shapeOf(node.number, ports[0]), more),
      element("span.macs", figure(0)),
      element("span.weights", figure(2)),
    );
    Object.assign(made, {
      id: `entry-${entry.number}`,
      role: "treeitem",
      ariaLevel: entry.depth,
      ariaPosInSet: entry.position,
      ariaSetSize: entry.among,
      ariaSelected: entry === current,
      ariaExpanded: entry.isExpandable ? entry.isOpen : null,
    });
    made.firstChild.title = visible(node?.name ?? entry.label);
    made.dataset.entry = entry.number;
    for (const [name, value] of Object.entries({
      index,
      depth: entry.depth,
      share: share(entry),
    })) {
      made.style.setProperty(`--${name}`, value);
    }
    for (const axis of made.querySelectorAll("a")) axis.tabIndex = -1;
    return made;
  }

  function paint() {
    const height = rowHeight();
    canvas.style.height = `${rows.length * height}px`;
    const first = Math.max(Math.floor(view.scrollTop / height) - MARGIN_ROWS, 0);
    const count = Math.ceil(view.clientHeight / height) + 2 * MARGIN_ROWS;
    fill(
      canvas,
      rows.slice(first, first + count).map((entry, i) => row(entry, first + i)),
    );
    const active = current && byId(`entry-${current.number}`);
    view.setAttribute("aria-activedescendant", active?.id ?? "");
  }

  function relist() {
    rows = Outline.rows();
    paint();
  }

  /** A search finds constants too, and unfolds all that it finds. */
  function refilter() {
    const isListed = ({ node }) =>
      Boolean(node) && (byId("constants").checked || node.kind !== "constant");
    const isMatch = (entry) => Outline.matches(entry, words);
    words = visible(byId("search").value).toLowerCase().split(/\s+/).filter(Boolean);
    Outline.filter(words.length ? isMatch : isListed);
    if (words.length) for (const entry of Outline.entries) entry.isOpen = true;
    else Outline.openFirstLevels();
    const found = words.length ? Outline.entries.filter(isMatch).length : null;
    fill(byId("matches"), found !== null && `${found.toLocaleString("en")} found`);
    view.scrollTop = 0;
    if (current && !words.length) select(current);
    else relist();
  }

  /** Unfolds the way to an entry, though a filter would hide it, and scrolls to it. */
  function select(entry) {
    current = entry;
    for (let inner = entry; inner.parent; inner = inner.parent)
      inner.isShown = inner.parent.isOpen = true;
    rows = Outline.rows();
    const height = rowHeight();
    const top = rows.indexOf(entry) * height;
    canvas.style.height = `${rows.length * height}px`;
    const [least, most] = [top + height - view.clientHeight, top];
    const isFar = view.scrollTop < least - 2 * height || view.scrollTop > most + 2 * height;
    view.scrollTop = isFar ? (least + most) / 2 : Math.min(Math.max(view.scrollTop, least), most);
    paint();
  }

  function fold(entry, isOpen) {
    entry.isOpen = isOpen;
    relist();
  }

  /** Folds or unfolds for a key, and gives the entry that the key leads to. */
  function follow(key) {
    const index = rows.indexOf(current);
    const page = Math.floor(view.clientHeight / rowHeight());
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    if (key in moves) return rows[Math.min(Math.max(index + moves[key], 0), rows.length - 1)];
    if (index < 0 || (key !== "ArrowRight" && key !== "ArrowLeft")) return undefined;
    const opens = key === "ArrowRight";
    if (current.isExpandable && current.isOpen !== opens) fold(current, opens);
    else if (opens && current.isExpandable) return rows[index + 1];
    else if (!opens && current.depth > 1) return current.parent;
    return current;
  }

  const firstMatch = () => rows.find((entry) => Outline.matches(entry, words)) ?? rows[0];

  view.onscroll = paint;
  byId("search").oninput = byId("constants").onchange = refilter;

  return { paint, refilter, select, fold, follow, firstMatch };
})();
