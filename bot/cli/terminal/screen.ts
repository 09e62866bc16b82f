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
  readonly #options: ScreenOptions;
  readonly #output = process.stdout;
  #history: string[];
  #lines: readline.Interface;
  #closed = false;
  /** What is waiting to be printed, while the terminal is lent out. */
  #held: string[] | undefined;

  constructor(options: ScreenOptions) {
    this.#options = options;
    this.#history = options.history;
    this.#lines = this.#open();
  }

  /** Prints above the prompt, for good. */
  print(text: string): void {
    if (this.#held) return void this.#held.push(text);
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
    if (this.#closed || this.#held) return;
    this.#lines.setPrompt(prompt);
    this.#lines.prompt(true);
  }

  close(): void {
    this.setPrompt('');
    this.#closed = true;
    this.#lines.close();
  }

  /** Hands the terminal to something that reads keys itself, and takes it back after. */
  async lendTo(work: () => Promise<void>): Promise<void> {
    const held: string[] = [];
    this.setPrompt('');
    this.#held = held;
    this.#lines.close();
    try {
      await work();
    } finally {
      this.#held = undefined;
      if (!this.#closed) this.#lines = this.#open();
      for (const text of held) this.print(text);
    }
  }

  #open(): readline.Interface {
    const options = this.#options;
    const lines = readline.createInterface({
      input: process.stdin,
      output: this.#output,
      prompt: '',
      history: this.#history,
      historySize: HISTORY_SIZE,
      removeHistoryDuplicates: true,
      completer: (line: string) => [options.completions(line), line],
    });
    lines.on('history', (history) => options.onHistory((this.#history = history)));
    lines.on('SIGINT', () => (lines.line ? this.#clearInput() : options.onInterrupt()));
    lines.on('close', () => {
      if (this.#held) return;
      this.#closed = true;
      options.onClose();
    });

    // The lines of a paste arrive together, and are one message.
    const pasted: string[] = [];
    lines.on('line', (line) => {
      if (pasted.push(line) > 1) return;
      lines.setPrompt('');
      setImmediate(() => options.onInput(pasted.splice(0).join('\n')));
    });
    return lines;
  }

  #clearInput(): void {
    this.#lines.write(null, { ctrl: true, name: 'e' });
    this.#lines.write(null, { ctrl: true, name: 'u' });
  }
}
