// Exact arithmetic that agrees with Python's. A number is [top, bottom], two BigInts in lowest
// terms with a positive bottom. An operation with no finite result throws a RangeError.
"use strict";

const Fractions = (() => {
  const abs = (n) => (n < 0n ? -n : n);
  const bitLength = (n) => n.toString(2).length;
  const whole = (n) => [n, 1n];

  function reduced(top, bottom) {
    if (bottom === 1n) return [top, 1n];
    if (bottom === 0n) throw new RangeError("division by zero");
    let [a, b] = [abs(top), abs(bottom)];
    while (b) [a, b] = [b, a % b];
    const divisor = bottom < 0n ? -a : a;
    return [top / divisor, bottom / divisor];
  }

  const add = ([a, b], [c, d]) => reduced(a * d + c * b, b * d);
  const subtract = (x, [c, d]) => add(x, [-c, d]);
  const multiply = ([a, b], [c, d]) => reduced(a * c, b * d);
  const divide = ([a, b], [c, d]) => reduced(a * d, b * c);
  /** Has the sign of the first less the second. */
  const compare = ([a, b], [c, d]) => a * d - c * b;

  // A BigInt quotient is rounded towards zero.
  const floor = ([a, b]) => a / b - (a % b < 0n ? 1n : 0n);
  const ceil = ([a, b]) => -floor([-a, b]);

  /** A half goes to the even neighbour. */
  function round([a, b]) {
    const below = floor([a, b]);
    const excess = 2n * (a - below * b) - b;
    return below + (excess > 0n || (excess === 0n && below % 2n) ? 1n : 0n);
  }

  function isqrt(n) {
    if (n < 0n) throw new RangeError("the root of a negative number");
    let root = n && 1n << BigInt((bitLength(n) + 1) >> 1);
    while (root * root > n) root = (root + n / root) >> 1n;
    return root;
  }

  /** The nearest float64. Dividing one float by another would round three times. */
  function toFloat([a, b]) {
    const over = (power) => (power < 0 ? [a << BigInt(-power), b] : [a, b << BigInt(power)]);
    let power = bitLength(abs(a)) - bitLength(b) - 53;
    const [top, bottom] = over(power);
    if (abs(top) / bottom >= 2n ** 53n) power += 1;
    power = Math.max(power, -1074);
    // `2 ** power` need not be exact in every browser, and doubling is.
    let float = Number(round(over(power)));
    for (; power > 0; power--) float *= 2;
    for (; power < 0; power++) float /= 2;
    return float;
  }

  function fromFloat(float) {
    if (!Number.isFinite(float)) throw new RangeError("not a finite number");
    let bottom = 1n;
    for (; !Number.isInteger(float); float *= 2) bottom *= 2n;
    return [BigInt(float), bottom];
  }

  return {
    whole,
    add,
    subtract,
    multiply,
    divide,
    compare,
    floor,
    ceil,
    round,
    isqrt,
    toFloat,
    fromFloat,
  };
})();
