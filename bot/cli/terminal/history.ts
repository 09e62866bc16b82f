import { join } from 'node:path';
import { findCommand, holdsSecret, parseCommand } from '../../../habitat/internal.ts';
import { readTextFile, writeFileAtomic, type Services } from '../../../habitat/internal.ts';

/** What was typed in earlier chats, for the up arrow. It is a convenience, so it never fails. */
export class InputHistory {
  readonly #services: Pick<Services, 'workspace' | 'conversations' | 'logger'>;
  readonly #path: string;

  constructor(services: Pick<Services, 'workspace' | 'conversations' | 'logger'>) {
    this.#services = services;
    this.#path = join(services.workspace.stateDir, 'chat-history');
  }

  /** Newest first. */
  load(): string[] {
    try {
      return (readTextFile(this.#path) ?? '').split('\n').filter(Boolean);
    } catch (error) {
      this.#services.logger.warn('Could not read the input history', { error });
      return [];
    }
  }

  /** Saves the lines, and first takes the newest out of them if it holds a secret. */
  save(lines: string[]): void {
    if (this.#isSensitive(lines[0] ?? '')) lines.shift();
    try {
      const text = this.#services.workspace.masker.text(lines.join('\n'));
      writeFileAtomic(this.#path, `${text}\n`, { flush: false });
    } catch (error) {
      this.#services.logger.warn('Could not save the input history', { error });
    }
  }

  /** What follows an unknown command may be a secret after a mistyped /secret. */
  #isSensitive(line: string): boolean {
    const commands = this.#services.conversations.commands();
    const typed = parseCommand(line);
    const isUnknown = typed?.args && !findCommand(commands, typed.name);
    return Boolean(isUnknown) || holdsSecret(commands, line);
  }
}
