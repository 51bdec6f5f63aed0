// What scripts/lib/bundle.mjs makes of an import of a wasm binary.

declare module '*.wasm?binary' {
  const binary: import('./binary.js').Binary;
  export default binary;
}
