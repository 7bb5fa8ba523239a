// flash's own version.

import { readFileSync } from "node:fs";

/** Returns the version in package.json, such as "0.2.0". */
export const version = (): string =>
  JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).version;
