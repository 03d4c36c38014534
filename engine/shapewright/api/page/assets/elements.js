// Builds elements. All text goes in as text nodes, so nothing in a model can become markup.
"use strict";

const byId = (id) => document.getElementById(id);

/** Spells out the characters that are invisible, or that would reorder the text around them. */
function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u{${code}}`;
  });
}

/** A child is an element, text or a list of these. Any other, such as false, is left out. */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (typeof child === "string") parent.append(visible(child));
    else if (child instanceof Node) parent.append(child);
  }
  return parent;
}

/** `kind` is a tag with its classes, as in "span.op". */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  return fill(made, children);
}

function button(text, action) {
  return Object.assign(element("button", text), { type: "button", onclick: action });
}

function joined(items, separator) {
  return items.map((item, i) => (i ? [separator, item] : item));
}

/** A list that starts with its first few items, and shows more on request. */
function shortList(items, show, few = 6) {
  const list = element(
    "ul.list",
    items.slice(0, few).map((item) => element("li", show(item))),
  );
  const label = () => `Show more (${(items.length - list.children.length).toLocaleString("en")})`;
  const more = button(label(), () => {
    const start = list.children.length;
    for (const item of items.slice(start, start + 200)) list.append(element("li", show(item)));
    list.children[start].querySelector("a")?.focus({ preventScroll: true });
    if (list.children.length < items.length) fill(more, label());
    else more.remove();
  });
  return [list, items.length > few && more];
}

const painters = new WeakMap();

/** Paints an element now, and again whenever the sizes change. */
function live(made, paint) {
  painters.set(made, paint);
  made.dataset.live = "";
  paint(made);
  return made;
}

function repaint() {
  for (const made of document.querySelectorAll("[data-live]")) painters.get(made)(made);
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number == 1 ? "" : "s"}`;

function scaled(number, base, units) {
  let [rest, power] = [Number(number), 0];
  for (; rest >= base && power < units.length - 1; power++) rest /= base;
  return (power ? rest.toFixed(1) : rest) + units[power];
}

const amount = (number) => scaled(number, 1000, ["", "k", "M", "G", "T", "P", "E"]);
const memory = (number) => scaled(number, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
