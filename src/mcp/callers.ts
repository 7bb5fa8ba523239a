// Finds the person whom a server's question is for. A project's sessions share each server, and in the legacy revisions
// a question says which request caused it only if it comes on that request's own HTTP stream.

import { type JsonObject, stringOf } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { CANCELLED, type Caller, DECLINED } from "./types.ts";
import { type PauseTimeout, whenAborted } from "./waiting.ts";

/** The caller's side of one request, through which the server can ask questions until it has answered. */
export type Asker = {
  session: string;
  pauseTimeout: PauseTimeout;
  /** Whether a question is waiting for the person now. */
  isAsking(): boolean;
  /** Whether a question was declined because nobody was there. */
  hasFoundNobody(): boolean;
  /**
   * Puts an `elicitation/create` to the person, and returns its result. `isSentAgain` says that the request is repeated
   * after it, and is not waiting at the server. Throws if it cannot be shown.
   */
  ask(params: JsonObject, signal: AbortSignal, isSentAgain?: boolean): Promise<JsonObject>;
};

/** A request that a server has not answered yet. `ended` aborts when it is over, and `abandoned` if flash gives it up. */
export type OpenRequest = { asker: Asker; ended: AbortSignal; abandoned: AbortSignal };

const MAX_QUESTIONS_PER_REQUEST = 20;
/** How long a question waits for the requests of other sessions to end, and so show whose it is. */
const MAX_ROUTING_WAIT_MS = 10_000;

/** Creates the asker for one request to the server called `server`. Its questions are put one after another. */
export function createAsker(server: string, { session, dialog }: Caller, pauseTimeout: PauseTimeout): Asker {
  let queue: Promise<unknown> = Promise.resolve();
  let asked = 0;
  let waiting = 0;
  return {
    session,
    pauseTimeout,
    isAsking: () => waiting > 0,
    hasFoundNobody: () => !dialog && asked > 0,
    async ask(params, signal, isSentAgain = false) {
      asked++;
      const { mode = "form" } = params;
      if (mode !== "form" && mode !== "url")
        throw new Error(`The server asks in the mode "${clip(stringOf(mode), 60)}", which flash does not offer.`);
      if (!dialog) return DECLINED;
      if (asked > MAX_QUESTIONS_PER_REQUEST) return CANCELLED;
      const answer = queue.then(async () => {
        const { askToOpenUrl, fillInForm } = await import("./elicitation.ts");
        const asking = { server, dialog, signal };
        return mode === "url" ? askToOpenUrl(params, asking, isSentAgain) : fillInForm(params, asking);
      });
      waiting++;
      queue = Promise.allSettled([answer]).then(() => waiting--);
      return pauseTimeout(answer);
    },
  };
}

/**
 * Narrows the requests that may have caused a question to those of one session. The cause cannot end before it has its
 * answer, so this waits for the others to end. Returns none if that does not settle it.
 */
async function narrowToOneSession(candidates: OpenRequest[], signal: AbortSignal): Promise<OpenRequest[]> {
  const idle = candidates.filter(({ asker }) => !asker.isAsking());
  let left = idle.length > 0 ? idle : candidates;
  const givenUp = AbortSignal.any([signal, ...left.map(({ abandoned }) => abandoned)]);
  const timeout = AbortSignal.timeout(MAX_ROUTING_WAIT_MS);
  while (new Set(left.map(({ asker }) => asker.session)).size > 1) {
    await whenAborted(AbortSignal.any([givenUp, timeout, ...left.map(({ ended }) => ended)]));
    if (givenUp.aborted || timeout.aborted) return [];
    left = left.filter(({ ended }) => !ended.aborted);
  }
  return left;
}

/** Answers a legacy server's `elicitation/create`, which one of `candidates` has caused. */
export async function routeQuestion(
  params: JsonObject,
  candidates: OpenRequest[],
  signal: AbortSignal,
): Promise<JsonObject> {
  const requests = await narrowToOneSession(candidates, signal);
  const newest = requests.at(-1);
  if (!newest) return CANCELLED;
  const withdrawal = new AbortController();
  void Promise.all(requests.map(({ ended }) => whenAborted(ended))).then(() => withdrawal.abort());
  const answer = newest.asker.ask(params, AbortSignal.any([signal, withdrawal.signal]));
  await Promise.all(requests.map(({ asker }) => asker.pauseTimeout(answer)));
  return answer;
}
