// What comes first: the errors, the two ends of the model, its conditions, unknowns and cost.
"use strict";

function showOverview() {
  function card(kind, title, count, ...content) {
    const heading = element(
      "h2",
      title,
      count > 0 && element("span.count", count.toLocaleString("en")),
    );
    return element(`section.card.${kind}`, heading, content);
  }

  const note = (text) => element("p.quiet", text);

  function diagnostics(kind, title, found) {
    const show = (each) => [each.node !== null && nodeLink(each.node), diagnostic(each)];
    return found.length > 0 && card(`${kind}.wide`, title, found.length, shortList(found, show, 3));
  }

  function ends(kind, title, tensors) {
    const list = shortList(tensors, ([node, port]) => tensorLine(node, port));
    return card(kind, title, tensors.length, tensors.length ? list : note("None."));
  }

  function condition({ formula, node }) {
    const [text, term] = model.formulas[formula];
    const state = live(element("span"), (made) => {
      const value = Sizes.valueAsGiven(term);
      const kind =
        value === 1n ? "holds" : value === 0n && Sizes.failures.length ? "fails" : "open";
      fill(made, kind).className = `badge ${kind}`;
    });
    return element("div.split", element("span", state, element("code", text)), nodeLink(node));
  }

  function conditions() {
    const { conditions: found, mayBeZero } = model;
    if (!found.length) return card("conditions", "Conditions", 0, note("None was found."));
    const names = mayBeZero.length > 6 ? "sizes" : mayBeZero.join(", ");
    const remark = names && note(`Shown for ${names} ≥ 1. The boxes check 0 too.`);
    return card("conditions", "Conditions", found.length, shortList(found, condition), remark);
  }

  function unknowns() {
    const found = [...model.causes].sort((a, b) => b.tensors - a.tensors);
    const reach = ({ tensors }) => tensors > 0 && element("span.reach", counted(tensors, "tensor"));
    const none = model.exceeded ? "Not traced." : "Every shape follows from the input sizes.";
    const list = shortList(found, (each) => [reach(each), cause(each)], 3);
    return card("unknowns", "Causes of unknowns", found.length, found.length ? list : note(none));
  }

  function cost() {
    if (!model.isCosted) {
      const tooMany = [
        `Its calls add up to more than ${counted(model.exceeded ?? 0, "node")}, `,
        "so each body is listed once, and costs and origins are left out.",
      ];
      return model.exceeded && card("cost.wide", "Cost", 0, note(tooMany));
    }
    const partial = model.nodes.filter((node) => node.omitted);
    const show = ({ number, omitted }) => {
      return element(
        "div.split",
        nodeLink(number),
        element("span.quiet", Object.values(omitted)[0]),
      );
    };
    const summary = element("summary", `${counted(partial.length, "node")} not fully counted`);
    const omissions = partial.length > 0 && element("details", summary, shortList(partial, show));
    return card("cost.wide", "Cost", 0, figures(Outline.root), omissions);
  }

  const facts = [model.dialect, counted(model.nodes.length, "node")];
  if (model.sites.length > 1) facts.push(counted(model.sites.length - 1, "call"));
  if (model.premises.length) facts.push(`given ${model.premises.join(", ")}`);
  document.title = `${visible(model.name)} · shapewright`;
  fill(byId("name"), model.name);
  fill(byId("summary"), facts.join(" · "));
  fill(
    byId("overview"),
    diagnostics("errors", "Errors", model.errors),
    ends("inputs", "Inputs", model.inputs),
    ends("outputs", "Outputs", model.outputs),
    conditions(),
    unknowns(),
    diagnostics("warnings", "Warnings", model.warnings),
    cost(),
  );
}
