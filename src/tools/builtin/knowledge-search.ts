// The knowledge_search tool. Its work is done in agent/memory-calls.ts.

import { oneLine } from "../../base/text.ts";
import { defineTool } from "../tool.ts";

/** The tool that finds passages in the files that the user has added with /knowledge. */
export const knowledgeSearch = defineTool({
  name: "knowledge_search",
  description: "Search the user's indexed documents. Hits give path:line.",
  access: "read",
  readOnlyRoles: ["child", "planner"],
  bannedWith: "read_file",
  guardedWith: ["read_file"],
  display: { subjectArgument: "query" },
  isAvailable: ({ hasKnowledge }) => hasKnowledge,
  parameters: { query: { type: "string" }, limit: { type: "integer", fallback: 5, min: 1, max: 20 } },
  effect: ({ query }) => ({ subject: oneLine(query, 200) }),
  run: (call, { services, maxBytes }) => services.searchKnowledge({ ...call, maxBytes }),
});
