// The numbers that the reader has given, the checks that they fail, and numbers that would pass.
"use strict";

const Sizes = (() => {
  const SEARCH_MILLISECONDS = 40;
  const termOf = (check) => model.formulas[check.formula][1];
  const sizesOf = (check) => (check.sizes ??= Terms.sizesIn(model.terms, termOf(check)));
  const allows = (size, n) => BigInt(size.least) <= n && n <= BigInt(size.most);

  const state = {
    /** A BigInt or OPEN for each size. */
    given: [],
    asFormulas: false,
    failures: [],
    /** From a term to its value in a run. */
    value: null,
    /** The same, whether or not there is a run. */
    valueAsGiven: null,
    allows,
    sizesOf,
    set,
    nearest,
  };

  /** Formulas take the checks for granted. Once one fails, those of its sizes mean nothing. */
  function set(given) {
    const trusted = [...given];
    state.given = given;
    state.valueAsGiven = Terms.evaluator(model.terms, given);
    state.failures = model.checks.filter((check) => {
      if (state.valueAsGiven(termOf(check)) !== 0n) return false;
      const isFirst = sizesOf(check).every((size) => trusted[size] === given[size]);
      for (const size of isFirst ? sizesOf(check) : []) trusted[size] = OPEN;
      return isFirst;
    });
    const inRun = Terms.evaluator(model.terms, trusted);
    state.value = (term) => (model.terms[term][0] === "size" ? state.valueAsGiven : inRun)(term);
  }

  /** The closest numbers for one size, below and above its own, that pass all its checks. */
  function nearest(size) {
    const checks = model.checks.filter((check) => sizesOf(check).includes(size));
    const tried = [...state.given];

    function passes(n) {
      tried[size] = n;
      const value = Terms.evaluator(model.terms, tried);
      return checks.every((check) => value(termOf(check)) !== 0n);
    }

    // An empty input passes most checks, and is not what anyone is looking for.
    return [-1n, 1n].flatMap((step) => {
      const deadline = performance.now() + SEARCH_MILLISECONDS;
      for (let n = state.given[size] + step; allows(model.sizes[size], n); n += step) {
        if (n !== 0n && passes(n)) return [n];
        if (performance.now() > deadline) break;
      }
      return [];
    });
  }

  return state;
})();
