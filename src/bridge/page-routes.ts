// The routes under /page, which the bridge's own page uses. Unlike the others, they may change with any release.

import { list, object, optional, string } from "../base/schema.ts";
import { COMMAND_SCHEMA } from "../host/commands.ts";
import { resultOf } from "../host/replies.ts";
import type { ChangedFile } from "../host/repository.ts";
import { colourCode, layOutDiff, layOutReview } from "./diff-layout.ts";
import { HttpError, readBody } from "./http.ts";
import type { LiveSession } from "./live-session.ts";
import type { BridgeInfo, Review } from "./protocol.ts";
import { type Exchange, nonEmpty, type Route, repoPath, sessionId } from "./route.ts";

const MAX_LISTED_SESSIONS = 500;
const code = string({ maxLength: 1_000_000 });

// Each names the repository that the page shows, so that tabs can show different ones, whichever is selected.
const REPO = object({ repo: repoPath });
const WATCH = object({ repo: repoPath, sessionId: optional(sessionId) });
const COMMAND = object({ sessionId, command: COMMAND_SCHEMA });
const CHANGES = object({
  repo: repoPath,
  sessionId: optional(sessionId),
  wholeFiles: optional(list(repoPath, { maxLength: 2 })),
  versions: optional(list(nonEmpty(100))),
});

/** Returns the open session that a page is watching. */
function watched({ sessions }: Exchange, id: string): LiveSession {
  const [live] = sessions.named(id);
  if (live) return live;
  throw new HttpError(404, "not_found", "That session is not open. Reload the page.");
}

async function sessionChanges({ session }: LiveSession): Promise<{ files: ChangedFile[]; notes: string[] }> {
  const view = resultOf(await session.send({ type: "slash", name: "diff" }));
  // A view with a title is of the uncommitted work, which /diff gives when the session has changed nothing.
  if (view?.type !== "diff" || view.title) return { files: [], notes: [] };
  const statusOf = (diff: string) => (/^@@ -\d+,0 /.test(diff) ? "A" : /^@@ \S+ \+\d+,0 /.test(diff) ? "D" : "M");
  const files = view.files.map(({ path, diff }) => ({ path, status: statusOf(diff), patch: diff }));
  return { files, notes: view.notes };
}

async function changes(exchange: Exchange): Promise<Review> {
  const { repo, sessionId, wholeFiles, versions } = await readBody(exchange.request, CHANGES);
  const { files, notes = [] }: { files: ChangedFile[]; notes?: string[] } = sessionId
    ? await sessionChanges(watched(exchange, sessionId))
    : await exchange.repositories.withOpen(repo, ({ project }) => project.readChanges(wholeFiles));
  return { ...layOutReview(files, new Set(versions)), notes };
}

/** The routes, by method and path. */
export const PAGE_ROUTES: Record<string, Route> = {
  async "GET /page/info"({ options: { adapter, origin, mode }, repositories }): Promise<BridgeInfo> {
    return { adapter, origin, mode, repo: await repositories.status(), launchedIn: repositories.launchedIn };
  },
  async "POST /page/sessions"({ request, repositories, sessions }) {
    const { repo } = await readBody(request, REPO);
    const saved = await repositories.withOpen(repo, ({ project }) => project.listSessions());
    return {
      sessions: saved.slice(0, MAX_LISTED_SESSIONS).map((each) => ({ ...each, isBusy: sessions.isBusy(each.id) })),
    };
  },
  async "POST /page/watch"({ request, response, streams, repositories, sessions }) {
    const { repo, sessionId } = await readBody(request, WATCH);
    const startStream = streams.reserve(response);
    function follow(live: LiveSession): Promise<void> {
      const stream = startStream();
      stream.send(live.snapshot());
      return stream.closed.finally(live.listen(stream.send));
    }
    await repositories.withOpen(repo, (repository) => sessions.use({ repository, sessionId }, follow));
    return undefined;
  },
  async "POST /page/command"(exchange) {
    const { sessionId, command } = await readBody(exchange.request, COMMAND);
    return { result: resultOf(await watched(exchange, sessionId).session.send(command)) };
  },
  "POST /page/changes": changes,
  async "POST /page/colour-diff"({ request }) {
    const { diff, path } = await readBody(request, object({ diff: code, path: code }));
    return { files: layOutDiff(diff, path) };
  },
  async "POST /page/colour-code"({ request }) {
    const { text, language } = await readBody(request, object({ text: code, language: code }));
    return { lines: colourCode(text, language) };
  },
};
