// `flash --check`: tries each thing that a run depends on, and gives the fix for any that fails.

import { execFile } from "node:child_process";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { Environment } from "../base/environment.ts";
import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { plural } from "../base/text.ts";
import { hasKey, noEndpointError } from "../config/endpoint.ts";
import type { Config } from "../config/load.ts";
import { sessionsFolder } from "../config/paths.ts";
import { findModel } from "../llm/catalogue.ts";
import { withAdvice } from "../llm/client.ts";
import { ProviderError } from "../llm/errors.ts";
import { dialectFor, isLoopback } from "../llm/hosts.ts";
import type { Connection } from "../llm/http.ts";
import type { ModelInfo } from "../llm/types.ts";
import { findShell } from "../system/shell.ts";
import type { Workspace } from "../system/workspace.ts";
import { checkExtensions } from "./check-extensions.ts";
import { type CheckResult, failed, misconfigured, passed, warning } from "./check-result.ts";
import { launchEndpoint } from "./launch-endpoint.ts";
import type { ProjectResources } from "./resources.ts";
import { keyCommandError, makeTestCall, tryListModels } from "./test-call.ts";

const SHELL_TIMEOUT_MS = 5000;

async function checkShell(env: Environment): Promise<CheckResult> {
  const shell = findShell(env);
  if (!shell) return failed("shell", "Neither zsh nor bash is on PATH. Install one, or no command can run.");
  const script = 'echo "${ZSH_VERSION-$BASH_VERSION}"';
  try {
    const { stdout } = await promisify(execFile)(shell.path, [...shell.args, script], {
      timeout: SHELL_TIMEOUT_MS,
      env: {},
    });
    return passed("shell", `${shell.name} ${stdout.trim()} (${shell.path})`);
  } catch {
    return failed(
      "shell",
      `${shell.path} does not start. Reinstall it (zsh must be 5.5 or newer), or take it off PATH.`,
    );
  }
}

function* checkConfig({ file, exists, warnings }: Config, env: Environment): Generator<CheckResult> {
  yield passed("config", exists ? file : `${file} does not exist yet`);
  for (const text of warnings) yield warning("config", text.replace(`${file}: `, ""));
  if (exists && statSync(file).mode & 0o077) yield warning("config", `Other users can read it. Run: chmod 600 ${file}`);

  let folder = sessionsFolder(env);
  while (!existsSync(folder)) folder = dirname(folder);
  try {
    accessSync(folder, constants.W_OK);
  } catch {
    yield warning("config", `Sessions cannot be saved in ${folder}. Make it writable, or set XDG_CONFIG_HOME.`);
  }
}

async function checkSandbox(project: ProjectResources, workspace: Workspace): Promise<CheckResult> {
  const sandbox = await project.openSandbox(workspace);
  return "problem" in sandbox ? failed("sandbox", sandbox.problem) : passed("sandbox", "it passed its self-test");
}

function checkModel(models: ModelInfo[], id: string, window: number | undefined): CheckResult {
  const ids = models.map(({ id }) => id);
  if (models.length > 0 && !findModel(models, id)) {
    const hint = didYouMean(id, ids) || ` It has ${ids.slice(0, 8).join(", ")}${ids.length > 8 ? "…" : "."}`;
    return warning("model", `${id} is not in the server's list.${hint}`);
  }
  if (window) return passed("model", `${id}, with a window of ${plural(window, "token")}`);
  return passed("model", `${id}, whose window is not known ("context_window" sets it)`);
}

/** A model list is often public, so only a real request proves the key. It also loads the model, and so gives its window. */
async function* checkRequest(connection: Connection, models: ModelInfo[], id: string): AsyncGenerator<CheckResult> {
  const endpoint = { ...connection.endpoint, model: id };
  const test = await makeTestCall({ ...connection, endpoint }, new AbortController().signal);
  if (test instanceof ProviderError) {
    yield checkModel(models, id, endpoint.contextWindow ?? findModel(models, id)?.contextWindow);
    return yield failed(test.kind === "auth" ? "auth" : "reply", test.message);
  }
  yield checkModel(models, id, test.window);
  const key = hasKey(endpoint) ? "the key was accepted" : "no key was needed";
  yield passed("auth", `${key}; a short ${test.target.dialect} request took ${test.tookMs} ms`);
  yield* test.results;
}

async function* checkEndpoint(connection: Connection): AsyncGenerator<CheckResult> {
  const { endpoint } = connection;
  const { signal } = new AbortController();
  const keyError = await keyCommandError(connection, signal);
  if (keyError) return yield failed("auth", keyError.message);
  const listed = await tryListModels(connection, signal);
  if (listed instanceof ProviderError && listed.kind === "network") return yield failed("endpoint", listed.message);
  yield passed("endpoint", endpoint.baseUrl);
  if (hasKey(endpoint) && endpoint.baseUrl.startsWith("http:") && !isLoopback(endpoint.baseUrl)) {
    yield warning("endpoint", "The key travels unencrypted. Use https:// if the server offers it.");
  }

  const models = listed instanceof ProviderError ? [] : listed;
  const id = endpoint.model ?? (models.length === 1 ? models[0]?.id : undefined) ?? "";
  const target = { endpoint, dialect: dialectFor(endpoint, id), model: { ...findModel(models, id), id } };
  if (!(listed instanceof ProviderError)) yield passed("catalogue", plural(models.length, "model"));
  else if (listed.kind === "auth" && !id) return yield failed("auth", withAdvice(listed, target).message);
  else yield warning("catalogue", `${listed.message} flash works without the list if "model" is set.`);

  if (!id) {
    const some = models.length > 0 ? `, such as ${models[0]?.id}` : "";
    return yield misconfigured("model", `None is chosen. Set "model" in the config${some}.`);
  }
  yield* checkRequest(connection, models, id);
}

/** Gives the result of each check as it is known. It stops at a config that cannot be used. */
export async function* runChecks(project: ProjectResources): AsyncGenerator<CheckResult> {
  const { config, location } = project;
  yield passed("node", `${process.version} (${process.execPath})`);
  yield await checkShell(location.env);
  let workspace: Workspace | undefined;
  try {
    yield* checkConfig(config.user(), location.env);
    const { rules, projectModel } = await config.permissions();
    // One rule as it was written may stand for several.
    const written = new Set(rules.map(({ action, text, root }) => `${action} ${text} ${root}`));
    if (written.size > 0) yield passed("rules", plural(written.size, "permission rule"));
    workspace = project.openWorkspace();
    if (config.settings().sandbox) yield await checkSandbox(project, workspace);
    yield* checkExtensions(project, workspace, rules);
    const endpoint = launchEndpoint(project, projectModel);
    const connect = await project.connector();
    if (endpoint) yield* checkEndpoint(connect(endpoint));
    else yield misconfigured("endpoint", noEndpointError(config.user()).message);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    yield misconfigured("config", error.message);
  } finally {
    if (workspace) project.closeWorkspace(workspace);
  }
}
