import { expect } from "chai";
import fc from "fast-check";
import { writeExpressions } from "../../numerics/expression/compile.ts";
import { differentiation } from "../../numerics/expression/differentiate.ts";
import { expand } from "../../numerics/expression/expand.ts";
import { evaluate, FUNCTIONS, product, substitution, sum } from "../../numerics/expression/expression.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { print } from "../../numerics/expression/print.ts";
import { Program } from "../../numerics/expression/program.ts";
import { compile } from "../../numerics/wasm/kernel.ts";

const SYMBOLS = ["x", "x_dot'", "on[main]", "k"];
const RUNS = { seed: 1, numRuns: 400 };

function expressions(functions, exponents, depth = 3) {
  const leaf = fc.constantFrom(...SYMBOLS, ...SYMBOLS, -2, -1, 0.5, 1, 3);
  if (depth === 0) return leaf;
  const operand = expressions(functions, exponents, depth - 1);
  return fc.oneof(
    leaf,
    ...["+", "*"].map((operator) => fc.array(operand, { minLength: 1, maxLength: 3 }).map((all) => [operator, ...all])),
    fc.tuple(fc.constant("^"), operand, fc.constantFrom(...exponents)),
    fc.tuple(fc.constantFrom(...functions), operand),
  );
}

const any = expressions(Object.keys(FUNCTIONS), [-2, -1, -0.5, 0.5, 1.5, 2, 3, 4, 5]);
/** Each symbol gets a range of its own, in steps that hit no pole or jump exactly. */
const points = fc
  .array(fc.integer({ min: -100, max: 100 }), { minLength: 4, maxLength: 4 })
  .map((steps) => Object.fromEntries(SYMBOLS.map((name, i) => [name, steps[i] / 71 + Math.PI / (400 + 7 * i)])));

const at = (expression, point) => evaluate(expression, (name) => point[name]);

/** Rounding decides nothing but huge values, as in the sine of an exponential, so those are passed over. */
function expectClose(found, expected, share = 1e-8) {
  fc.pre(Math.abs(expected) < 1e6);
  expect(found).to.be.closeTo(expected, share * (1 + Math.abs(expected)));
}

describe("expressions", () => {
  it("give the same in a kernel as one at a time", () => {
    const holds = fc.property(any, fc.array(points, { minLength: 1, maxLength: 5 }), (expression, given) => {
      const kernel = compile([[expression]], (writer) => {
        const symbols = (name) => writer.port("points", SYMBOLS.length).read(SYMBOLS.indexOf(name));
        writer.port("values").write(0, writeExpressions(writer, [expression], symbols)[0]);
      });
      const arrays = {
        points: Float64Array.from(given.flatMap(Object.values)),
        values: new Float64Array(given.length),
      };
      kernel.bind(arrays, 0, given.length)();
      for (const [row, point] of given.entries()) expectClose(arrays.values[row], at(expression, point));
    });
    fc.assert(holds, RUNS);
  });

  it("give the same in a program as one at a time, whichever symbols are parameters", () => {
    const rows = fc.array(points, { minLength: 3, maxLength: 3 });
    const property = fc.property(fc.array(any, { maxLength: 4 }), rows, fc.subarray(SYMBOLS), (all, given, varying) => {
      const columns = new Map(varying.map((name) => [name, Float64Array.from(given, (point) => point[name])]));
      const program = new Program(all, columns, given.length);
      for (const parameters of given.slice(0, 2)) {
        const outputs = program.assign(new Map(Object.entries(parameters))).run();
        for (const [row, point] of given.entries()) {
          const there = { ...parameters, ...Object.fromEntries(varying.map((name) => [name, point[name]])) };
          for (const [i, each] of all.entries()) expectClose(outputs[i][row], at(each, there));
        }
      }
    });
    fc.assert(property, RUNS);
  });

  it("have the derivatives that differences give", () => {
    const property = fc.property(any, points, (expression, point) => {
      const [wide, narrow] = [2e-6, 1e-6].map((by) => {
        const [above, below] = [by, -by].map((change) => at(expression, { ...point, x: point.x + change }));
        return (above - below) / (2 * by);
      });
      // The differences must themselves be accurate.
      fc.pre(Math.abs(at(expression, point)) < 1e4 && Math.abs(wide - narrow) < 1e-5 * (1 + Math.abs(wide)));
      expectClose(at(differentiation("x")(expression), point), narrow, 1e-4);
    });
    fc.assert(property, RUNS);
  });

  it("are read back from their text", () => {
    const property = fc.property(any, points, (expression, point) =>
      expectClose(at(parse(print(expression, String), SYMBOLS), point), at(expression, point)),
    );
    const examples = [[["^", ["^", "x", -1], -1], { x: 3 }]];
    fc.assert(property, { ...RUNS, examples });
  });

  it("keep their value when multiplied out, with no term twice", () => {
    const property = fc.property(expressions(["sin", "abs"], [-1, 2, 3]), points, (expression, point) => {
      const monomials = expand(expression, SYMBOLS);
      expect(new Set(monomials.map(({ factors }) => JSON.stringify(factors))).size).to.equal(monomials.length);
      const total = sum(...monomials.map(({ coefficient, factors }) => product(coefficient, factors)));
      expectClose(at(total, point), at(expression, point));
    });
    fc.assert(property, RUNS);
  });

  it("keep their value when a symbol is replaced by its own", () => {
    const property = fc.property(any, points, (expression, point) =>
      expectClose(at(substitution(new Map([["k", point.k]]))(expression), point), at(expression, point)),
    );
    fc.assert(property, RUNS);
  });

  it("have their factors in one order, however they were written", () => {
    const order = ["u", "x", "v", "a", "v'"];
    for (const text of ["v'*cos(a)*v*sin(a)*u*v", "sin(a)*v^2*(u*v')*cos(a)"])
      expect(print(expand(parse(text, order), order)[0].factors)).to.equal("u*v^2*sin(a)*cos(a)*v'");
  });

  it("are parsed with the usual precedence", () => {
    const values = { "-x^2": -9, "2^-1*x": 1.5, "x/2/3": 0.5, "1 - x - 1": -3, "2**x_0": undefined, "|1 - |-x||": 2 };
    for (const [text, value] of Object.entries(values)) {
      if (value === undefined) expect(() => parse(text, ["x_0"])).to.throw("needs a number as each exponent");
      else expect(at(parse(text, ["x"]), { x: 3 }), text).to.equal(value);
    }
  });

  it("give an expression or a plain error, whatever the text", () => {
    const pieces = fc.constantFrom(..."x k sin fit ( ) | + - * / ^ 2 1e308 . ' [ constructor".split(" "), " ");
    const property = fc.property(fc.array(pieces, { maxLength: 12 }), (all) => {
      try {
        expect(print(parse(all.join(""), SYMBOLS))).not.to.match(/NaN|Infinity|undefined/);
      } catch (error) {
        expect(error.message).to.match(/^the expression "/);
      }
    });
    fc.assert(property, { ...RUNS, numRuns: 3000, examples: [[["1e308*1e308*x"]]] });
  });
});
