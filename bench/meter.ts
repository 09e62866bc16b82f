// A relay on loopback that counts what passes between Jeeves and a bridge.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** Each request is also a packet each way and an acknowledgement, with 52 bytes of TCP and IP on each. */
const PACKET_BYTES_A_REQUEST = 3 * 52;

export interface Meter {
  /** Stands for the bridge's own URL. */
  url: string;
  /** What has passed in both directions since the last reading. */
  read(): { requests: number; bytes: number };
  close(): void;
}

/** `rewrite` may change a request, as long as it keeps its length. */
export async function meterOn(bridge: string, rewrite = (text: string) => text): Promise<Meter> {
  const { port, pathname } = new URL(bridge);
  const sockets = new Set<Socket>();
  let [requests, bytes] = [0, 0];

  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(port), noDelay: true });
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('data', (chunk) => (bytes += chunk.length));
      socket.on('error', () => socket.destroy());
      socket.on('close', () => {
        sockets.delete(socket);
        near.end();
        far.end();
      });
    }
    near.on('data', (chunk) => {
      const text = chunk.toString('latin1');
      requests += text.match(/^POST \//gm)?.length ?? 0;
      far.write(rewrite(text), 'latin1');
    });
    far.pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${pathname}`,
    read() {
      const reading = { requests, bytes: bytes + requests * PACKET_BYTES_A_REQUEST };
      [requests, bytes] = [0, 0];
      return reading;
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
