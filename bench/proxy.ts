// Times a poll's round trip on loopback, directly and through the proxy.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { L4Messages } from "../src/dissectors/l4/messages.js";
import { builtInProtocols } from "../src/dissectors/protocols.js";

const HOST = "127.0.0.1";
const POLLS = 5000;
const l4 = new L4Messages(builtInProtocols());
const [QUERY, RESPONSE] = [l4.encode(l4.query, 0), l4.encode(l4.response, 0)];

async function report(name: string, port: number): Promise<void> {
  const client = connect({ host: HOST, port, noDelay: true });
  await once(client, "connect");
  const times: number[] = [];
  while (times.length < POLLS) {
    const start = performance.now();
    client.write(QUERY);
    await once(client, "data");
    times.push(performance.now() - start);
  }
  client.end();
  await once(client, "close");
  times.sort((a, b) => a - b);
  const [median, slow] = [0.5, 0.99].map((share) => times[Math.floor(share * POLLS)].toFixed(3));
  console.log(`${name}: median ${median} ms, 99th percentile ${slow} ms`);
}

const pod = createServer({ noDelay: true }, (socket) => socket.on("data", () => socket.write(RESPONSE)));
await once(pod.listen(0, HOST), "listening");
const { port } = pod.address() as AddressInfo;
await report("direct", port);
for (const edit of [[], ["-Y", "l4.applicationState", "--set", "applicationState=2"]]) {
  const words = ["dist/cli/podwire.cjs", "proxy", "--listen", "0", "--to", `${HOST}:${port}`, ...edit];
  const proxy = spawn(process.execPath, words, { stdio: ["ignore", "ignore", "pipe"] });
  const [greeting] = await once(proxy.stderr, "data");
  await report(
    edit.length ? "through the proxy, with an edit" : "through the proxy",
    Number(/:(\d+) /.exec(greeting)?.[1]),
  );
  proxy.kill();
}
pod.close();
