// A project and a session in this process, driven by commands, against a strict endpoint.

import { openProject } from "../../src/host/project.ts";
import { createBox, KEY, until } from "./box.js";
import { strictEndpoint } from "./endpoint.js";

/** Records a session's events, and lets a test wait for them. A question's event type is "question". */
export function watch(session) {
  const events = [];
  session.subscribe((event) => events.push(event));
  let taken = 0;
  /** The next event of this type that has not been taken yet. */
  async function next(type) {
    const found = await until(type, () => events.slice(taken).find((event) => event.type === type));
    taken = events.indexOf(found) + 1;
    return found;
  }
  return {
    session,
    events,
    next,
    send: session.send,
    of: (type) => events.filter((event) => event.type === type),
    nextQuestion: async () => (await next("question")).question,
    prompt: (text = "go") => session.send({ type: "prompt", text }),
    turn(text = "go", outputSchema = undefined) {
      session.send({ type: "prompt", text, outputSchema });
      return next("turn_end");
    },
  };
}

/** Opens the box as a project, which is closed after the test. Its warnings gather in `warnings`. */
export async function openBox(t, box, options) {
  const warnings = [];
  const project = await openProject({
    cwd: box.project,
    env: box.env,
    warn: (text) => warnings.push(text),
    ...options,
  });
  t.after(project.close);
  return { project, warnings };
}

/** By default the session is as the REPL's, in auto mode. */
export async function startSession(
  t,
  steps,
  { files, dialect = "openai", settings, permissions, verify, ...options } = {},
) {
  const box = createBox(files);
  const endpoint = await strictEndpoint(t, steps);
  box.configure({ base_url: endpoint.url, api_key: KEY, model: "scripted", dialect, permissions, ...settings });
  const { project, warnings } = await openBox(t, box, { overrides: { verify } });
  const session = await project.openSession({
    frontEnd: "repl",
    attended: true,
    mode: "auto",
    maxMode: "unguarded",
    ...options,
  });
  return { box, endpoint, project, warnings, ...watch(session) };
}
