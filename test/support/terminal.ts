import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { temporaryFolder } from './folders.ts';

export const hasTmux = spawnSync('tmux', ['-V']).status === 0;

/** Runs the program in a real terminal: a tmux server of the test's own. */
export function openTerminal(program: { file: string; home: string; env: object }, args: string[]) {
  const socket = join(temporaryFolder(), 'tmux');
  const tmux = (...words: string[]) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...words], {
      encoding: 'utf8',
      env: { ...program.env, LANG: 'C.UTF-8' },
    });

  // The shell stays, so that the screen can still be read when the program has ended.
  const command = ['sh', '-c', '"$@"; echo "[exit $?]"; read line', 'sh', process.execPath];
  tmux('new-session', '-d', '-x80', '-y24', '-c', program.home, ...command, program.file, ...args);
  onTestFinished(() => void tmux('kill-server'));

  /** All that has been shown, with wrapped lines joined. */
  const screen = () => tmux('capture-pane', '-pJ', '-S-').replace(/ +$/gm, '').trimEnd();
  const press = (...keys: string[]) => void tmux('send-keys', ...keys);

  return {
    screen,
    press,
    waitFor: (shown: string | RegExp) => expect.poll(screen, { interval: 50 }).toMatch(shown),
    type(text: string) {
      press('-l', text);
      press('Enter');
    },
  };
}
