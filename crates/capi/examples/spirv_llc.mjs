// The C library, built as WebAssembly, from JavaScript. It imports nothing, so it needs no Node.
//
//     const compile = await load(bytesOfSpirvllcWasm);
//     const spirv = compile(bytesOfIr, "spirv64");

const PAGE_BYTES = 65536;
// spirv_llc_options carries its own size, so it may end after its second field, the triple.
const OPTIONS_BYTES = 8;

/** The compiler's refusal of an input. `status` is one of those in spirv_llc.h. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Gives a function from IR, and perhaps a triple, to a module. Both are a `Uint8Array`. */
export async function load(wasm) {
  const { instance } = await WebAssembly.instantiate(wasm);
  const { memory, spirv_llc_compile, spirv_llc_free } = instance.exports;

  // The library's allocator uses only the pages that it added itself, so those added here are ours.
  let scratch = { address: 0, size: 0 };
  function reserve(size) {
    if (size > scratch.size) {
      const pages = Math.ceil(Math.max(size, 2 * scratch.size) / PAGE_BYTES);
      scratch = { address: memory.grow(pages) * PAGE_BYTES, size: pages * PAGE_BYTES };
    }
    return scratch.address;
  }

  return function compile(ir, triple = null) {
    const tripleBytes = new TextEncoder().encode(`${triple ?? ""}\0`);
    const optionsAt = reserve(OPTIONS_BYTES + tripleBytes.length + ir.length);
    const tripleAt = optionsAt + OPTIONS_BYTES;
    const irAt = tripleAt + tripleBytes.length;
    new Uint32Array(memory.buffer, optionsAt).set([OPTIONS_BYTES, triple ? tripleAt : 0]);
    new Uint8Array(memory.buffer, tripleAt).set(tripleBytes);
    new Uint8Array(memory.buffer, irAt).set(ir);

    // An address comes back signed.
    const result = spirv_llc_compile(irAt, ir.length, optionsAt) >>> 0;
    try {
      // The call may have grown the memory, which replaces its buffer.
      const bytes = new Uint8Array(memory.buffer);
      const [status, data, size, message] = new Uint32Array(memory.buffer, result, 4);
      if (status !== 0) {
        const text = bytes.subarray(message, bytes.indexOf(0, message));
        throw new Refusal(status, new TextDecoder().decode(text));
      }
      return bytes.slice(data, data + size);
    } finally {
      spirv_llc_free(result);
    }
  };
}
