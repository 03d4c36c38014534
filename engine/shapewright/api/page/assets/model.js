// The data that contents.py writes, and what follows from it without any size.
"use strict";

const model = JSON.parse(byId("data").textContent);

model.nodes = model.nodes.map((node, number) => ({
  number,
  op: "",
  site: 0,
  attributes: 0,
  inputs: [],
  after: [],
  outputs: [],
  ...node,
}));

const tensorAt = (node, port) => model.nodes[node].outputs[port];

/** The nodes that read each output of a node. */
function consumersOf({ number, outputs }) {
  const found = outputs.map(() => new Set());
  for (const node of model.nodes) {
    for (const source of node.inputs) if (source?.[0] === number) found[source[1]]?.add(node);
  }
  return found.map((nodes) => [...nodes]);
}

/** The steps that made a size. Each is followed by those of its sources, and none is told twice. */
function story(last) {
  const [pending, told, steps] = [[last], new Set(), []];
  while (pending.length && steps.length < model.maxSteps) {
    const number = pending.pop();
    const step = model.steps[number];
    if (told.has(step.same ?? number)) continue;
    told.add(step.same ?? number);
    if (step.message) steps.push(step);
    for (let i = step.sources.length - 1; i >= 0; i--) pending.push(step.sources[i]);
  }
  return steps;
}
