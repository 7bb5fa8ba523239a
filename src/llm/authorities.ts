// Gathers the certificate authorities that Node does not trust by itself: the system's, and those that a project's
// variables name. Reading them takes tens of milliseconds, so a launch does not load this file.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createSecureContext, getCACertificates, type SecureContext } from "node:tls";
import type { Environment } from "../base/environment.ts";
import { ignoreErrors, reasonOf } from "../base/errors.ts";

const MAX_FILE_MIB = 16;
const MAX_FOLDER_MIB = 32;
const MAX_FOLDER_ENTRIES = 2000;
const PEM_CERTIFICATE = /-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]+-----END (?:TRUSTED )?CERTIFICATE-----/g;

/** Where systems keep their authorities: Debian and Arch, Fedora old and new, openSUSE, and Alpine and the BSDs. */
const SYSTEM_FILES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** Returns the certificates in the text of a PEM file, without what stands between them, such as a private key. */
export const certificatesIn = (text: string): string[] => text.match(PEM_CERTIFICATE) ?? [];

function certificatesInFile(path: string): string[] {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error("it is not a file");
  if (stats.size > MAX_FILE_MIB * 1024 * 1024) throw new Error(`it is over ${MAX_FILE_MIB} MiB`);
  return certificatesIn(readFileSync(path, "latin1"));
}

function certificatesInFolder(path: string): string[] {
  const names = readdirSync(path);
  if (names.length > MAX_FOLDER_ENTRIES) throw new Error(`it has over ${MAX_FOLDER_ENTRIES} entries`);
  const files = names.map((name) => join(path, name));
  const bytes = files.reduce((sum, file) => sum + (ignoreErrors(() => statSync(file).size) ?? 0), 0);
  if (bytes > MAX_FOLDER_MIB * 1024 * 1024) throw new Error(`its files are over ${MAX_FOLDER_MIB} MiB in all`);
  return files.flatMap((file) => ignoreErrors(() => certificatesInFile(file)) ?? []);
}

function systemCertificates(): string[] {
  if (process.platform === "darwin") return getCACertificates("system");
  // Elsewhere Node's list follows the process's own SSL_CERT_FILE, which may not be this project's.
  return SYSTEM_FILES.flatMap((path) => ignoreErrors(() => certificatesInFile(path)) ?? []);
}

/** Returns Node's authorities, the system's and the variables', in PEM format. It warns of a path that gives none. */
export function readAuthorities(env: Environment, warn: (text: string) => void): string[] {
  function readPath(variable: string, path: string | undefined, read: (path: string) => string[]): string[] {
    if (!path) return [];
    try {
      const certificates = read(path);
      if (certificates.length === 0) throw new Error("it holds no certificate in PEM format");
      return certificates;
    } catch (error) {
      warn(`${path} in ${variable} is ignored: ${reasonOf(error)}.`);
      return [];
    }
  }

  const certificates = new Set([
    ...getCACertificates("default"),
    ...systemCertificates(),
    ...["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].flatMap((name) => readPath(name, env[name], certificatesInFile)),
    ...(env.SSL_CERT_DIR ?? "")
      .split(delimiter)
      .flatMap((path) => readPath("SSL_CERT_DIR", path, certificatesInFolder)),
  ]);
  return [...certificates];
}

/** Returns TLS settings that trust those authorities. As in curl, an intermediate one counts without its root. */
export const loadAuthorities = (env: Environment, warn: (text: string) => void): SecureContext =>
  createSecureContext({ ca: readAuthorities(env, warn), allowPartialTrustChain: true });
