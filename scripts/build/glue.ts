// wasm-bindgen's glue keeps its instance in module variables, so a program can have only one. Each log needs its own,
// so that a trap takes no other log with it: here the glue becomes the body of a function.

import { transform } from "esbuild";

/**
 * `source` is the glue for the `bundler` target, which the wasm imports under the name `specifier`. `setUp` runs before any
 * code of a new instance does.
 */
export async function factorySource(source: string, specifier: string, setUp: string): Promise<string> {
  // The driver frees what it makes. A finalizer would call into an instance that has trapped, and throw where nothing
  // can catch it.
  const define = { FinalizationRegistry: "undefined" };
  const { code } = await transform(source, { format: "iife", globalName: "glue", define, minifySyntax: true });
  return `export async function instantiate(module) {
${code}
const { exports } = await WebAssembly.instantiate(module, { ${JSON.stringify(specifier)}: glue });
${setUp}
glue.__wbg_set_wasm(exports);
exports.__wbindgen_start?.();
return { ...glue, memory: exports.memory, another: () => instantiate(module) };
}
`;
}

/** Keeps wasm-bindgen's classes as types only: their values exist once for each instance, in `Bindings`. */
export function factoryDeclarations(declarations: string): string {
  const value = /^export (class|function|enum) (\w+)/gm;
  const values = [...declarations.matchAll(value)].map(([, kind, name]) => ({ kind, name }));
  const types = values.filter(({ kind }) => kind !== "function");
  return `${declarations.replace(value, "declare $1 $2")}
export type { ${types.map(({ name }) => name).join(", ")} };

export interface Bindings {
${values.map(({ name }) => `    readonly ${name}: typeof ${name};\n`).join("")}    readonly memory: WebAssembly.Memory;
    /** A new instance of the same module. */
    another(): Promise<Bindings>;
}

/** A new instance of \`module\`, which shares nothing with any other. */
export function instantiate(module: WebAssembly.Module): Promise<Bindings>;
`;
}
