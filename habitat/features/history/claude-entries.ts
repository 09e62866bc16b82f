import { parseEntry, textOf, type Entry, type Usage } from '../../core/store/entries.ts';
import { linesOf } from '../../core/store/transcript.ts';

/** What Claude Code keeps on a line besides the fields that our own transcripts share with it. */
interface ClaudeLine {
  cwd?: string;
  isMeta?: boolean;
  isSidechain?: boolean;
  isCompactSummary?: boolean;
  message: {
    id?: string;
    model?: string;
    usage?: {
      input_tokens?: number;
      output_tokens?: number;
      cache_read_input_tokens?: number;
      cache_creation_input_tokens?: number;
    };
  };
}

export type ClaudeEntry = Entry & { cwd?: string };

/** Claude Code files its own slash commands and their output as if the user had said them. */
const HOUSEKEEPING = /^\s*<(command-|local-command-|system-reminder)/;

/** The entries of a Claude Code transcript, oldest first. Damaged lines are passed over. */
export async function* readClaudeEntries(path: string): AsyncGenerator<ClaudeEntry> {
  const seen = new Set<string>();
  const counted = new Map<string, Usage>();

  for await (const { text } of linesOf(path)) {
    const entry = parseEntry(text, path);
    if (!entry || seen.has(entry.uuid)) continue;
    if (entry.uuid) seen.add(entry.uuid);

    const line = JSON.parse(text.trim()) as ClaudeLine;
    const isAside = line.isMeta || line.isSidechain || line.isCompactSummary;
    yield {
      ...entry,
      provider: 'anthropic',
      model: line.message.model,
      usage: newUsage(line, counted),
      note: isAside || HOUSEKEEPING.test(textOf(entry)) ? true : undefined,
    };
  }
}

/** One answer takes a line for each of its blocks, and every one repeats the tokens so far. */
function newUsage({ message }: ClaudeLine, counted: Map<string, Usage>): Usage | undefined {
  const cacheRead = message.usage?.cache_read_input_tokens ?? 0;
  const cacheWrite = message.usage?.cache_creation_input_tokens ?? 0;
  const input = (message.usage?.input_tokens ?? 0) + cacheRead + cacheWrite;
  const output = message.usage?.output_tokens ?? 0;

  const earlier = counted.get(message.id ?? '');
  if (input + output === 0 || (earlier && output <= earlier.output)) return undefined;

  const usage = { input, output, cacheRead, cacheWrite, thinking: 0 };
  if (message.id) counted.set(message.id, usage);
  if (!earlier) return usage;
  return { input: 0, output: output - earlier.output, cacheRead: 0, cacheWrite: 0, thinking: 0 };
}
