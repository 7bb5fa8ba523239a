// What kind of work each tool does, for front ends that show a call with an icon.

import { DEFAULT_TOOLS } from "../tools/index.ts";
import type { ToolKind, ToolTraits } from "../tools/tool.ts";

const KIND_BY_ACCESS: Record<ToolTraits["access"], ToolKind> = {
  read: "read",
  write: "edit",
  command: "execute",
  network: "fetch",
  none: "other",
};

/** Returns the kind of the tool with this name. One that is not built in is "other". */
export function toolKind(name: string): ToolKind {
  const tool = DEFAULT_TOOLS.find(({ spec }) => spec.name === name);
  return tool?.kind ?? KIND_BY_ACCESS[tool?.access ?? "none"];
}
