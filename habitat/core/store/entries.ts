// The lines of transcript.jsonl. Their shape is a stored format: add to it, and never change it.
import type { SharedV4ProviderOptions } from '@ai-sdk/provider';
import { JeevesError } from '../base/errors.ts';

export const SESSION_FORMAT = 1;

/** What a provider wants to see again in later requests, such as Gemini's thought signatures. */
interface Signed {
  providerOptions?: SharedV4ProviderOptions;
}

export interface TextBlock extends Signed {
  type: 'text' | 'reasoning';
  text: string;
}

export interface CallBlock extends Signed {
  type: 'tool_use';
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** Why the model's arguments could not be read. `input` is then empty. */
  unreadable?: string;
}

export interface ResultBlock {
  type: 'tool_result';
  tool_use_id: string;
  /** JSON text. */
  content: string;
  is_error: boolean;
  /** The call waits for approval. Its real result comes in a later entry. */
  pending?: true;
}

export interface MediaBlock {
  type: 'media';
  /** Relative to the session's folder. */
  path: string;
  name: string;
  mediaType: string;
}

export type Block = TextBlock | CallBlock | ResultBlock | MediaBlock;

/** Cached tokens are part of the input, and thinking tokens are part of the output. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  thinking: number;
}

/**
 * How a turn ended. A `partial` answer was cut or is a summary of unfinished work. A `withheld`
 * turn failed in a way that would fail every later request, so it is left out of them.
 */
export type Outcome = 'answered' | 'partial' | 'failed' | 'withheld' | 'stopped';

export interface Entry {
  formatVersion?: number;
  type: 'user' | 'assistant';
  uuid: string;
  timestamp: string;
  message: { role: 'user' | 'assistant'; content: string | Block[] };
  reasoning?: string;
  turnId?: string;
  /** Set on the last entry of a turn. */
  outcome?: Outcome;
  provider?: string;
  model?: string;
  usage?: Usage;
  /** The URLs in the owner's own words, or in a result from the web. */
  urls?: string[];
  /** What was open when this question was asked. The model reads it after the question. */
  openNow?: string;
  /** Jeeves wrote this entry to steer the model. Nobody said it. */
  note?: true;
  /** This entry is a summary of all that comes before `firstKept`, or before itself. */
  compaction?: { firstKept?: string };
}

export function blocksOf(entry: Entry): Block[] {
  const { content } = entry.message;
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function textOf(entry: Entry): string {
  return blocksOf(entry)
    .map((block) => (block.type === 'text' ? block.text : ''))
    .join('');
}

export function callsOf(entry: Entry): CallBlock[] {
  return blocksOf(entry).filter((block) => block.type === 'tool_use');
}

export function resultsOf(entry: Entry): ResultBlock[] {
  return blocksOf(entry).filter((block) => block.type === 'tool_result');
}

/** Undefined for a line that is not an entry. Throws for one that a newer Jeeves wrote. */
export function parseEntry(line: string, path: string): Entry | undefined {
  let entry: Partial<Entry> | null;
  try {
    entry = JSON.parse(line.trim()) as Partial<Entry> | null;
  } catch {
    return undefined;
  }
  refuseNewerFormat(entry?.formatVersion, path);

  const content = entry?.message?.content;
  if (entry?.type !== 'user' && entry?.type !== 'assistant') return undefined;
  if (typeof content === 'string') return entry as Entry;
  if (!Array.isArray(content)) return undefined;

  const message = { role: entry.type, content: content.flatMap(readBlock) };
  return { ...(entry as Entry), message };
}

/** Other programs write this format too, and people edit it, so no field is taken on trust. */
function readBlock(block: Block | null): Block[] {
  switch (block?.type) {
    case 'text':
    case 'reasoning':
      return typeof block.text === 'string' ? [block] : [];
    case 'media':
      return typeof block.path === 'string' && typeof block.mediaType === 'string' ? [block] : [];
    case 'tool_use': {
      const isObject =
        typeof block.input === 'object' && block.input && !Array.isArray(block.input);
      return block.id && block.name ? [{ ...block, input: isObject ? block.input : {} }] : [];
    }
    case 'tool_result': {
      const content: unknown = block.content ?? '';
      return [
        { ...block, content: typeof content === 'string' ? content : JSON.stringify(content) },
      ];
    }
    default:
      return [];
  }
}

export function refuseNewerFormat(version: number | undefined, path: string): void {
  if (version === undefined || !(version > SESSION_FORMAT)) return;
  throw new JeevesError(
    'NEWER_FORMAT',
    `${path} has format ${version}, from a newer Jeeves; this one reads up to ${SESSION_FORMAT}. ` +
      'Upgrade Jeeves. The file is left as it is.',
  );
}
