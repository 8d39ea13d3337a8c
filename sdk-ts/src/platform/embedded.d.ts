// Files that scripts/bundle-sdk.mjs turns into strings, so that no user's bundler has to find them.

declare module "embedded:wasm" {
  /** The WASM core in base64: gzipped first for a browser, and plain for Node. */
  const base64: string;
  export default base64;
}

declare module "embedded:joint-wasm" {
  /** The client's side of joint keys, in the same form. */
  const base64: string;
  export default base64;
}

declare module "embedded:worker" {
  /** The worker's whole program. */
  const source: string;
  export default source;
}
