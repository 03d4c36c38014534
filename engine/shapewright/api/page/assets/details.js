// The panel for one entry of the tree: its tensors and neighbours, and the story of one axis.
"use strict";

function showDetails(entry, port, axis) {
  const { node } = entry;
  const section = (title, ...content) => element("section", element("h3", title), content);
  const listed = (title, items, show) =>
    items.length > 0 && section(title, shortList(items, show, 12));
  const own = (findings) => findings.filter((finding) => finding.node === node.number);

  function problems() {
    const notice = (kind, content) => element(`div.notice.${kind}`, content);
    const fails = (check) => notice("error", element("p", "It fails: ", failure(check)));
    return [
      own(model.errors).map((error) => notice("error", diagnostic(error))),
      live(element("div"), (made) => fill(made, own(Sizes.failures).map(fails))),
      own(model.warnings).map((warning) => notice("warning", diagnostic(warning))),
      own(model.causes).map(({ message, advice }) => {
        return notice("unknown", [
          element("p", `Sizes are lost here: ${message}.`),
          element("p", advice),
        ]);
      }),
      node.kind === "dead" && element("p.quiet", "It never runs."),
    ];
  }

  function equation(formula, how) {
    const [text] = model.formulas[formula];
    return live(element("code"), (made) => {
      const sides = new Set([String(numberOf(formula) ?? text), text, how || text]);
      fill(
        made,
        joined(
          [...sides].map((side, i) => (i ? side : element("b", side))),
          " = ",
        ),
      );
    });
  }

  function origin(tensor) {
    const steps = tensor.steps ? story(tensor.steps[axis]) : [];
    const causes = (tensor.causes?.[axis] ?? []).map((number) => model.causes[number]);
    const step = ({ size, formula, message, node }) => {
      return element("li", equation(size, formula), link([node], "a.message", message));
    };
    return element(
      "div.origin",
      element("h4", tensor.shape ? `Where axis ${axis} comes from` : "Why the rank is unknown"),
      element("ol.steps", steps.map(step)),
      steps.length === model.maxSteps &&
        element("p.quiet", `These are the last ${steps.length} steps.`),
      causes.map((each) => element("div.notice.unknown", "Lost at ", cause(each))),
      model.exceeded && element("p.quiet", "The model has too many calls for this to be traced."),
    );
  }

  function output(consumers, i) {
    const tensor = node.outputs[i];
    const items = () => `[${tensor.value.map(sizeText).join(", ")}]`;
    return [
      element("div.split", element("span.name", tensor.name), shapeOf(node.number, i)),
      tensor.value &&
        element(
          "p.quiet",
          "holds ",
          live(element("code"), (made) => fill(made, items())),
        ),
      i === port && axis !== undefined && origin(tensor),
      element(
        "div.neighbours",
        shortList(consumers, ({ number }) => ["to ", nodeLink(number)]),
      ),
    ];
  }

  function input(source) {
    if (!source) return element("span.quiet", "left out");
    return [tensorLine(...source), element("div.neighbours", "from ", nodeLink(source[0]))];
  }

  function cost() {
    if (!model.isCosted || (node && !node.cost)) return false;
    const omitted = Object.entries(node?.omitted ?? {});
    return section(
      "Cost",
      figures(entry),
      node?.macs !== undefined && element("p.quiet", "multiply-adds: ", equation(node.macs)),
      omitted.map(([what, reason]) =>
        element("p.quiet", `Its ${what} are not counted: ${reason}.`),
      ),
    );
  }

  function ofNode() {
    const consumers = consumersOf(node);
    const ports = node.outputs.flatMap((tensor, i) => (tensor ? [i] : []));
    // The tensor that was asked for may lie past those that a long list starts with.
    if (ports.indexOf(port) >= 12) ports.sort((a, b) => (b === port) - (a === port));
    const { caller, function: body } = model.sites[node.site];
    const pair = ([key, text]) => [element("dt", key), element("dd", element("code", text))];
    const attributes = model.attributes[node.attributes];
    return [
      element("p.kind", node.op),
      element("h2", node.name),
      caller !== null && element("p.quiet", `In ${body}, called by `, nodeLink(caller)),
      problems(),
      listed("Outputs", ports, (i) => output(consumers[i], i)),
      listed("Inputs", node.inputs, input),
      listed("Runs after", node.after, nodeLink),
      cost(),
      attributes.length > 0 && section("Attributes", element("dl.pairs", attributes.map(pair))),
    ];
  }

  const ofGroup = () => [
    element("p.kind", entry.kind),
    element("h2", entry.label),
    element("p.quiet", counted(entry.count, "node")),
    cost(),
  ];

  fill(byId("detail"), node ? ofNode() : ofGroup());
  byId("details").scrollTop = 0;
  const asked = byId("detail").querySelector(`a[href="#${node?.number}.${port}.${axis}"]`);
  if (asked) asked.ariaCurrent = "true";
  return asked;
}
