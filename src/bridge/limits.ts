// The most that the bridge takes or holds. docs/reference/bridge-api.md lists these.

const MIB = 1024 * 1024;

/** The bridge's limits. */
export const LIMITS = {
  bodyBytes: 32 * MIB,
  connections: 256,
  openSessions: 32,
  streams: 64,
  /** A stream whose client has left this much unread is closed. Its turn goes on. */
  unreadBytes: 4 * MIB,
  /** A session with no stream, turn or job is closed after this long, which lets a terminal resume it. */
  idleMs: 60_000,
  sessionIdChars: 200,
  historyMessages: 1000,
  /** Of the diffs in one review, how many lines the page is sent, and how many characters are coloured. */
  reviewLines: 200_000,
  colouredChars: 2_000_000,
};
