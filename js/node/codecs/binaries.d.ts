// scripts/lib/node-entry.mjs makes an import of a library's binary give its bytes.
declare module '*.wasm?bytes' {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
