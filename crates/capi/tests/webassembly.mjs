// node webassembly.mjs LIBRARY CASES: each input of the JSON list must give its expected bytes,
// which are a module or a message. `cargo xtask platforms` writes the list.

import assert from "node:assert";
import { readFileSync } from "node:fs";

import { Refusal, load } from "../examples/spirv_llc.mjs";

const [library, list] = process.argv.slice(2);
const compile = await load(readFileSync(library));
const cases = JSON.parse(readFileSync(list, "utf8"));

function resultOf(input, triple) {
  try {
    return compile(readFileSync(input), triple);
  } catch (error) {
    if (error instanceof Refusal) return Buffer.from(error.message);
    throw new Error(`${input} stops the library`, { cause: error });
  }
}

const wrong = cases.filter((it) => !readFileSync(it.expected).equals(resultOf(it.input, it.triple)));
assert.notEqual(cases.length, 0, "there are no cases");
assert.deepEqual(wrong, []);
console.log(`WebAssembly: ${cases.length} fixtures give what they give natively`);
