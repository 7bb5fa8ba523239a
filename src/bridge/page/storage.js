// What the page remembers in the browser. Each key begins with the version of its format.

/** @import { Comment } from "./comments.js" */

/**
 * @typedef {object} Remembered
 * @property {string} token
 * @property {string} repo
 * @property {string} session
 * @property {string} draft
 * @property {"chat" | "changes"} view
 * @property {string[]} recentRepos
 * @property {"light" | "dark"} theme
 * @property {"split" | "unified"} layout
 * @property {Comment} comment
 * @property {string[]} viewed
 */

/** @param {Storage} storage */
function storeIn(storage) {
  /** @type {(name: string, scope: string) => string} */
  const keyOf = (name, scope) => `flash.1.${name}${scope && `:${scope}`}`;
  /** @param {string | null} json */
  function parse(json) {
    try {
      return JSON.parse(json ?? "");
    } catch {
      return undefined;
    }
  }
  return {
    /**
     * @template {keyof Remembered} Name
     * @param {Name} name
     * @param {string} [scope] The repository or the session that it belongs to.
     * @returns {Remembered[Name] | undefined}
     */
    get: (name, scope = "") => parse(storage.getItem(keyOf(name, scope))),
    /**
     * Calls `listener` with each value whose scope begins with `prefix`, and again whenever another tab sets or removes
     * one, until `signal` aborts.
     * @template {keyof Remembered} Name
     * @param {Name} name
     * @param {string} prefix
     * @param {AbortSignal} signal
     * @param {(restOfScope: string, value: Remembered[Name] | undefined, isLater: boolean) => void} listener
     */
    watch(name, prefix, signal, listener) {
      const start = keyOf(name, prefix);
      /** @type {(key: string | null, isLater: boolean) => unknown} */
      const tell = (key, isLater) =>
        key?.startsWith(start) && listener(key.slice(start.length), parse(storage.getItem(key)), isLater);
      for (const key of Object.keys(storage).sort()) tell(key, false);
      window.addEventListener("storage", ({ key }) => tell(key, true), { signal });
    },
    /**
     * @template {keyof Remembered} Name
     * @param {Name} name
     * @param {Remembered[Name] | undefined} value
     * @param {string} [scope]
     */
    set(name, value, scope = "") {
      try {
        if (value) storage.setItem(keyOf(name, scope), JSON.stringify(value));
        else storage.removeItem(keyOf(name, scope));
      } catch {
        // The storage is full. The value still lasts until the next reload.
      }
    },
  };
}

/** What lasts as long as this tab does. The token is kept only here. */
export const inTab = storeIn(sessionStorage);

/** What all tabs share, and what outlives them. */
export const inBrowser = storeIn(localStorage);
