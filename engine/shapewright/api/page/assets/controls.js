// The box for each size, and the verdict on the numbers in them.
"use strict";

const Controls = (() => {
  const MAX_FAILURES = 2;
  const MAX_SEARCHES = 3;
  let lastEdited = null;

  const boxes = model.sizes.map(({ value, least }) => {
    const settings = { value, placeholder: "any", autocomplete: "off", spellcheck: false };
    return Object.assign(element("input"), settings, {
      inputMode: least === "0" ? "numeric" : "text",
    });
  });

  /** A BigInt, OPEN for an empty box, or null for text that is no size. */
  function read(box, i) {
    const text = box.value.trim();
    if (!text) return OPEN;
    const isSize = /^-?\d{1,20}$/.test(text) && Sizes.allows(model.sizes[i], BigInt(text));
    return isSize ? BigInt(text) : null;
  }

  function enter(i, number) {
    boxes[i].value = number;
    boxes[i].focus();
    boxes[i].dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** For the size that was just edited, or else for another that the check speaks of. */
  function suggestions(check) {
    const sizes = Sizes.sizesOf(check).filter((i) => Sizes.given[i] !== OPEN);
    sizes.sort((a, b) => (b === lastEdited) - (a === lastEdited));
    return sizes.slice(0, MAX_SEARCHES).map((i) => {
      return Sizes.nearest(i).map((n) =>
        button(`${model.sizes[i].name} = ${n}`, () => enter(i, n)),
      );
    });
  }

  function verdict() {
    const invalid = model.sizes[boxes.map(read).indexOf(null)];
    const line = (kind, ...words) => element(`p.${kind}`, words);
    if (invalid) {
      const { name, least, most } = invalid;
      return line("bad", `${name} must be a whole number from ${least} to ${most}.`);
    }
    if (model.errors.length) return line("bad", "No sizes work: the model has an error.");
    if (Sizes.failures.length) {
      const lines = Sizes.failures.slice(0, MAX_FAILURES).map((check) => {
        const lead = check.node === null ? "An assumption" : nodeLink(check.node);
        return line("bad", element("span", lead, " fails: ", failure(check)), suggestions(check));
      });
      const more = Sizes.failures.length - MAX_FAILURES;
      return [lines, more > 0 && line("quiet", `And ${more} more, marked in the tree.`)];
    }
    if (Sizes.given.includes(OPEN)) return line("quiet", "A size with no number stays a name.");
    return line(
      "good",
      boxes.length ? "These sizes meet every known condition." : "No input size is free.",
    );
  }

  function update() {
    const numbers = boxes.map(read);
    Sizes.asFormulas = byId("as-formulas").control.checked;
    Sizes.set(numbers.map((number) => number ?? OPEN));
    const blamed = new Set(Sizes.failures.flatMap(Sizes.sizesOf));
    boxes.forEach((box, i) => (box.ariaInvalid = numbers[i] === null || blamed.has(i)));
    fill(byId("verdict"), verdict());
  }

  boxes.forEach((box, i) => {
    box.oninput = () => (lastEdited = i);
    box.onkeydown = (event) => {
      const step = { ArrowUp: 1n, ArrowDown: -1n }[event.key];
      const number = read(box, i);
      if (!step || typeof number !== "bigint") return;
      event.preventDefault();
      if (Sizes.allows(model.sizes[i], number + step)) enter(i, number + step);
    };
  });
  const labels = boxes.map((box, i) =>
    element("label.size", element("span", model.sizes[i].name), box),
  );
  fill(byId("sizes"), labels);
  byId("as-formulas").hidden = !boxes.length;

  return { update };
})();
