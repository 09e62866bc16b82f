import { clip, type LiveEvent } from '../../../habitat/internal.ts';
import { markdownOf, type Delivery } from './channel.ts';
import { harmless, paint, renderStyled } from './render.ts';

interface Draft {
  itemId: number;
  text: string;
  /** How many of its lines are on the screen for good. */
  printed: number;
}

/** Shows an answer as it is written. A finished line is printed once, and the last stays `live`. */
export class LiveView {
  readonly #print: (text: string) => void;
  readonly #working = new Set<number>();
  #draft: Draft | undefined;
  #lastLine = '';
  #activity = '';

  constructor(print: (text: string) => void) {
    this.#print = print;
  }

  /** What is still changing. Undefined when no work is under way. */
  get live(): string | undefined {
    if (this.#working.size === 0) return undefined;
    // A terminal that does not know its size reports zero.
    const columns = process.stdout.columns || 80;
    const rows = process.stdout.rows || 24;
    // What has scrolled off the screen cannot be drawn again.
    if (this.#lastLine) return clip(this.#lastLine, Math.floor((columns * rows) / 3));
    return paint('dim', clip(`· ${this.#activity || 'Thinking'}…`, columns - 1));
  }

  show(event: LiveEvent): void {
    if (event.type === 'started') this.#working.add(event.itemId);
    if (event.type === 'ended') this.#working.delete(event.itemId);
    if (event.type === 'text') this.#write(event.itemId, event.text);
    if (event.type === 'activity') this.#act(event.text);
    if (this.#working.size === 0) this.#keepActivity();
  }

  /** Prints a reply, or the rest of it when its start has been streamed. */
  finish({ reply, inboxId }: Delivery): void {
    const draft = this.#draft;
    const isStreamed =
      draft && draft.itemId === inboxId && reply.text.startsWith(draft.text.trim());
    if (isStreamed) this.#dropDraft();
    else this.#keepLastLines();

    const lines = renderStyled(markdownOf(reply)).split('\n');
    this.#print(lines.slice(isStreamed ? draft.printed : 0).join('\n'));
  }

  #write(itemId: number, text: string): void {
    // After a tool call or a retry, the text starts again from nothing.
    if (this.#draft?.itemId !== itemId || !text.startsWith(this.#draft.text)) this.#keepDraft();
    if (!text.trim()) return;
    this.#keepActivity();

    const draft = (this.#draft = { printed: 0, ...this.#draft, itemId, text });
    // Half a line can change what the lines before it mean, as half of a closing fence does.
    const whole = renderStyled(text.slice(0, text.lastIndexOf('\n') + 1)).split('\n');
    const settled = whole.slice(draft.printed, -1);
    if (settled.length > 0) this.#print(settled.join('\n'));
    draft.printed += settled.length;
    this.#lastLine = renderStyled(text).split('\n').slice(draft.printed).join('\n');
  }

  #act(text: string): void {
    const activity = harmless(text).replace(/\s+/g, ' ').replace(/…$/, '');
    this.#keepDraft();
    // "Cloning 10%" gives way to "Cloning 20%", but another step gets a line of its own.
    const stepOf = (line: string): string => line.replace(/\d.*/, '');
    if (stepOf(activity) !== stepOf(this.#activity)) this.#keepActivity();
    this.#activity = activity;
  }

  #keepActivity(): void {
    if (this.#activity) this.#print(paint('dim', `· ${this.#activity}`));
    this.#activity = '';
  }

  #keepDraft(): void {
    this.#keepLastLines();
    this.#dropDraft();
  }

  /** If the answer goes on after all, only its unfinished line is shown a second time. */
  #keepLastLines(): void {
    const rest = this.#lastLine;
    this.#lastLine = '';
    if (this.#draft) this.#draft.printed += rest.split('\n').length - 1;
    if (rest) this.#print(rest);
  }

  #dropDraft(): void {
    this.#draft = undefined;
    this.#lastLine = '';
  }
}
