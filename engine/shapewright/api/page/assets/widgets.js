// The pieces that several parts of the page show. A link's address is #node or #node.port.axis.
"use strict";

function link(place, kind, ...children) {
  return Object.assign(element(kind, children), { href: `#${place.join(".")}` });
}

function nodeLink(number) {
  if (number === null) return element("span.quiet", "assumed");
  const { op, name } = model.nodes[number];
  return link([number], "a.node", element("b", op), " ", name);
}

/** The formula's number at the given sizes, or null. */
function numberOf(formula) {
  const term = model.formulas[formula][1];
  const value = term === null ? OPEN : Sizes.value(term);
  return typeof value === "bigint" ? value : null;
}

function sizeText(formula) {
  return String((Sizes.asFormulas ? null : numberOf(formula)) ?? model.formulas[formula][0]);
}

function axisLink(node, port, axis) {
  const formula = tensorAt(node, port).shape[axis];
  const [text, term] = model.formulas[formula];
  const kind = term === null ? "unknown" : typeof model.terms[term] === "string" ? "fixed" : "free";
  const made = link([node, port, axis], `a.axis.${kind}`);
  made.title = visible(`axis ${axis}: ${text}`);
  return live(made, () => {
    const shown = sizeText(formula);
    made.dataset.formula = shown === text ? "" : `${visible(text)}=`;
    fill(made, shown);
  });
}

function shapeOf(node, port) {
  const { dtype, shape, text, causes } = tensorAt(node, port);
  const axes = shape?.map((_, axis) => axisLink(node, port, axis));
  const whole = causes ? link([node, port, 0], "a.axis.unknown", text) : text;
  return element(
    "span.shape",
    element("span.dtype", dtype),
    axes ? ["[", joined(axes, ", "), "]"] : whole,
  );
}

function tensorLine(node, port) {
  const tensor = tensorAt(node, port);
  const name = link([node], "a.name", tensor?.name ?? model.nodes[node].name);
  return element("div.split", name, tensor && shapeOf(node, port));
}

const FIGURES = [
  { title: "multiply-adds", format: amount, omitted: "macs" },
  { title: "parameters", format: amount, omitted: "weights" },
  { title: "weights", format: memory, omitted: "weights" },
  { title: "peak activations", format: memory, omitted: "activations" },
];

function figureText(entry, i) {
  if (typeof entry.cost[i] !== "bigint") return "–";
  return (entry.omitted.has(FIGURES[i].omitted) ? "≥ " : "") + FIGURES[i].format(entry.cost[i]);
}

function figures(entry) {
  const figure = ({ title }, i) => {
    const number = live(element("dd"), (made) => {
      const exact = entry.cost[i];
      made.title = typeof exact === "bigint" ? exact.toLocaleString("en") : "needs valid sizes";
      fill(made, figureText(entry, i));
    });
    return element("div", element("dt", title), number);
  };
  return element("dl.figures", FIGURES.map(figure));
}

function diagnostic({ message, trace, rule }) {
  const lines = trace.map((line) => element("div.trace", line));
  return [element("p", message), lines, rule && element("div.trace.quiet", `rule: ${rule}`)];
}

function cause({ node, message, advice }) {
  return [nodeLink(node), element("p", message), element("p.quiet", advice)];
}

function failure(check) {
  const given = Sizes.sizesOf(check).filter((i) => Sizes.given[i] !== OPEN);
  const numbers = given.map((i) => `${model.sizes[i].name} = ${Sizes.given[i]}`).join(", ");
  return [element("code", model.formulas[check.formula][0]), ` is false at ${numbers}`];
}
