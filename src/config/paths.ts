import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

// The XDG specification says to ignore a relative value.
function xdgFolder(variable: string, fallback: string): string {
  const value = process.env[variable] ?? "";
  return join(isAbsolute(value) ? value : join(homedir(), fallback), "flashlite");
}

export const homeFolder = (): string => xdgFolder("XDG_CONFIG_HOME", ".config");
export const cacheFolder = (): string => xdgFolder("XDG_CACHE_HOME", ".cache");
export const configFile = (): string => join(homeFolder(), "config.json");
export const sessionsFolder = (): string => join(homeFolder(), "sessions");
