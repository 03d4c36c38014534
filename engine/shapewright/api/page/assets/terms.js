// Evaluates the table of terms that terms.py writes. A value is a fraction, where a condition is 0
// or 1; or OPEN, if it needs a size that has no number; or UNDEFINED, as after a division by zero.
"use strict";

const OPEN = Symbol("open");
const UNDEFINED = Symbol("undefined");

const Terms = (() => {
  const { whole, compare, floor, isqrt, toFloat, fromFloat } = Fractions;
  const truth = (holds) => whole(holds ? 1n : 0n);

  /** Those that need the value of every part. */
  const STRICT = {
    "+": (parts) => parts.reduce(Fractions.add),
    "-": (parts) => parts.reduce(Fractions.subtract),
    "*": (parts) => parts.reduce(Fractions.multiply),
    "/": (parts) => parts.reduce(Fractions.divide),
    "//": (parts) => whole(floor(parts.reduce(Fractions.divide))),
    "==": ([x, y]) => truth(compare(x, y) === 0n),
    "!=": ([x, y]) => truth(compare(x, y) !== 0n),
    ">=": ([x, y]) => truth(compare(x, y) >= 0n),
    "<=": ([x, y]) => truth(compare(x, y) <= 0n),
    min: (parts) => parts.reduce((x, y) => (compare(x, y) <= 0n ? x : y)),
    max: (parts) => parts.reduce((x, y) => (compare(x, y) >= 0n ? x : y)),
    broadcast: (parts) => parts.find(([n]) => n !== 1n) ?? whole(1n),
    floor: ([x]) => whole(floor(x)),
    ceil: ([x]) => whole(Fractions.ceil(x)),
    round: ([x]) => whole(Fractions.round(x)),
    float32: ([x]) => fromFloat(Math.fround(toFloat(x))),
    float64: ([x]) => fromFloat(toFloat(x)),
    sqrt: ([x]) => fromFloat(Math.sqrt(toFloat(x))),
    isqrt: ([[n]]) => whole(isqrt(n < 0n ? 0n : n)),
    root: ([[n]]) => (isqrt(n) ** 2n === n ? whole(isqrt(n)) : UNDEFINED),
  };

  const isNumber = (value) => typeof value !== "symbol";
  const lacking = (parts) => [OPEN, UNDEFINED].find((lack) => parts.includes(lack));

  /** A part that decides hides the others, whatever they are. */
  function junction(parts, deciding) {
    const decides = parts.some((part) => isNumber(part) && Boolean(part[0]) === deciding);
    return decides ? truth(deciding) : (lacking(parts) ?? truth(!deciding));
  }

  /** From the number of a row to its value. `sizes` has a BigInt or OPEN for each size. */
  function evaluator(rows, sizes) {
    const values = new Map();

    function value(number) {
      if (!values.has(number)) values.set(number, compute(rows[number]));
      return values.get(number);
    }

    function compute(row) {
      if (typeof row === "string") return whole(BigInt(row));
      const [operation, ...operands] = row;
      if (operation === "unknown") return OPEN;
      if (operation === "size") return sizes[row[1]] === OPEN ? OPEN : whole(sizes[row[1]]);
      if (operation === "if") {
        const test = value(operands[0]);
        return isNumber(test) ? value(operands[test[0] ? 1 : 2]) : test;
      }
      const parts = operands.map(value);
      if (operation === "and" || operation === "or") return junction(parts, operation === "or");
      try {
        return lacking(parts) ?? STRICT[operation](parts);
      } catch (error) {
        if (error instanceof RangeError) return UNDEFINED;
        throw error;
      }
    }

    return (number) => {
      const found = value(number);
      return isNumber(found) ? found[0] : found;
    };
  }

  /** The numbers of the sizes that a row depends on. */
  function sizesIn(rows, number) {
    const reached = new Set([number]);
    const found = [];
    for (const each of reached) {
      if (typeof rows[each] === "string") continue;
      const [operation, ...operands] = rows[each];
      if (operation === "size") found.push(operands[0]);
      else for (const operand of operands) reached.add(operand);
    }
    return found;
  }

  return { evaluator, sizesIn };
})();
