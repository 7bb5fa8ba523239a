// Every test process and every launch shares one cache of stripped source, which halves the suite's time. `npm test`
// imports this first.

import { createRequire, enableCompileCache, registerHooks } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const XDG_CACHE_HOME = join(import.meta.dirname, "../../node_modules/.cache");
export const SHARED_CACHE = join(XDG_CACHE_HOME, "flashlite");

Object.assign(process.env, { XDG_CACHE_HOME });
const { strippedSource } = createRequire(import.meta.url)("../../scripts/boot.cjs");
delete process.env.XDG_CACHE_HOME;

enableCompileCache(join(SHARED_CACHE, "compiled"));
registerHooks({
  // Node would look at the disk and at package.json for each import, only to find the same URL.
  resolve: (specifier, context, next) =>
    /^\.\.?\/.*\.ts$/.test(specifier)
      ? { url: new URL(specifier, context.parentURL).href, format: "module", shortCircuit: true }
      : next(specifier, context),
  load: (url, context, next) =>
    url.endsWith(".ts")
      ? { format: "module", source: strippedSource(fileURLToPath(url)), shortCircuit: true }
      : next(url, context),
});
