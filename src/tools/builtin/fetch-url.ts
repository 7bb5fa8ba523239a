// The fetch_url tool. Its work is done in ../web/.

import { defineTool, failure } from "../tool.ts";
import { urlProblem } from "../web/url.ts";

/** The tool that reads a public HTTPS page as text. */
export const fetchUrl = defineTool({
  name: "fetch_url",
  description: "Read a public HTTPS page as text. Counts as network use.",
  access: "network",
  readOnlyRoles: ["child", "planner"],
  otherNames: ["WebFetch"],
  display: { subjectArgument: "url" },
  parameters: { url: { type: "string", min: 1 } },
  effect({ url }) {
    const problem = urlProblem(url);
    return problem ? failure(problem) : { subject: new URL(url).href, url: new URL(url).href };
  },
  async run({ url }, { signal, workspace }) {
    const { fetchPage } = await import("../web/page.ts");
    const { internetFor } = await import("../web/request.ts");
    return fetchPage(url, signal, internetFor(workspace.env));
  },
});
