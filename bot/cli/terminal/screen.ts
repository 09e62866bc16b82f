import * as readline from 'node:readline';

interface ScreenOptions {
  /** Newest first. */
  history: string[];
  /** Called with the history after each line. It may remove the newest entry. */
  onHistory(history: string[]): void;
  completions(line: string): string[];
  onInput(text: string): void;
  /** Ctrl+C on an empty line. */
  onInterrupt(): void;
  /** Ctrl+D, or the terminal going away. */
  onClose(): void;
}

const HISTORY_SIZE = 500;

/**
 * A terminal with the input line at the bottom, where one can type while output scrolls above it.
 * What is still changing, such as half a line of an answer, is drawn as part of the prompt.
 */
export class Screen {
  readonly #lines: readline.Interface;
  readonly #output = process.stdout;
  #closed = false;

  constructor(options: ScreenOptions) {
    this.#lines = readline.createInterface({
      input: process.stdin,
      output: this.#output,
      prompt: '',
      history: options.history,
      historySize: HISTORY_SIZE,
      removeHistoryDuplicates: true,
      completer: (line: string) => [options.completions(line), line],
    });
    this.#lines.on('history', (history) => options.onHistory(history));
    this.#lines.on('SIGINT', () => (this.#lines.line ? this.#clearInput() : options.onInterrupt()));
    this.#lines.on('close', () => {
      this.#closed = true;
      options.onClose();
    });

    // The lines of a paste arrive together, and are one message.
    const pasted: string[] = [];
    this.#lines.on('line', (line) => {
      if (pasted.push(line) > 1) return;
      this.#lines.setPrompt('');
      setImmediate(() => options.onInput(pasted.splice(0).join('\n')));
    });
  }

  /** Prints above the prompt, for good. */
  print(text: string): void {
    if (this.#closed) return void this.#output.write(`${text}\n`);

    const { rows } = this.#lines.getCursorPos();
    readline.moveCursor(this.#output, 0, -rows);
    readline.cursorTo(this.#output, 0);
    readline.clearScreenDown(this.#output);
    // readline climbs those rows again before it draws.
    this.#output.write(`${text}\n${'\n'.repeat(rows)}`);
    this.#lines.prompt(true);
  }

  setPrompt(prompt: string): void {
    if (this.#closed) return;
    this.#lines.setPrompt(prompt);
    this.#lines.prompt(true);
  }

  close(): void {
    this.setPrompt('');
    this.#lines.close();
  }

  #clearInput(): void {
    this.#lines.write(null, { ctrl: true, name: 'e' });
    this.#lines.write(null, { ctrl: true, name: 'u' });
  }
}
