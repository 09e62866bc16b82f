// Each round gives every bot one go, so that a change in the machine's load falls on all alike.
import { setTimeout as pause } from 'node:timers/promises';
import { median } from './figures.ts';
import type { Rig } from './rig.ts';

/** Each bot's median. */
export async function interleaved(
  rigs: Rig[],
  rounds: number,
  measure: (rig: Rig) => Promise<number>,
): Promise<number[]> {
  const samples = rigs.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, rig] of rigs.entries()) samples[index]?.push(await measure(rig));
  }
  return samples.map(median);
}

/** From starting the process, with a message waiting, to its reply. It leaves the bot stopped. */
export async function startToReply(rig: Rig): Promise<number> {
  const turn = rig.turn();
  rig.start();
  const { toReply } = await turn;

  // A bot that is stopped before it has confirmed the update would answer it again.
  while (rig.telegram.state.updates.pending.length > 0) await pause(10);
  await pause(100);
  await rig.stop();
  return toReply;
}

/** One turn of a bot that has had time to go back to its long poll. */
export async function restedTurn(rig: Rig, restMs = 50): ReturnType<Rig['turn']> {
  await pause(restMs);
  return rig.turn();
}
