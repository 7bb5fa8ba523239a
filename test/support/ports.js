import { once } from "node:events";
import { createServer } from "node:net";

/** A loopback port that the test has just held, and that nothing listens on now. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((closed) => server.close(closed));
  return port;
}
