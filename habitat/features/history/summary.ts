// What the session tools and the Claude Code tools say about a transcript. Each reads it in one
// pass, and holds only its answer.
import { maskEntries } from '../../core/agent/masked-history.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { Masker } from '../../core/base/masking.ts';
import { clip, clipMiddle } from '../../core/base/text.ts';
import { blocksOf, callsOf, resultsOf, textOf, type Entry } from '../../core/store/entries.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { formatCost, loadPrices, type PriceOf } from '../cost/index.ts';

const LONGEST_FIRST_PROMPT = 200;
const LONGEST_LISTED_MESSAGE = 2000;

type Entries = AsyncIterable<Entry>;

interface Summary {
  firstPrompt: string;
  created?: string;
  modified?: string;
  messages: { total: number; user: number; assistant: number; toolCalls: number };
  /** `input` leaves out the cached tokens, so that the four parts add up to `total`. */
  tokens: { input: number; output: number; cacheWrite: number; cacheRead: number; total: number };
  /** US dollars. Undefined as soon as one request has no known price. */
  cost: number | undefined;
}

/** What somebody said in an entry. Empty for tool traffic, summaries and steering notes. */
export function speechOf(entry: Entry): string {
  if (entry.note || entry.compaction) return '';
  const files = blocksOf(entry).flatMap((block) => (block.type === 'media' ? block.path : []));
  return [textOf(entry), ...files.map((path) => `[${path}]`)].join(' ').trim();
}

/** Masks what was said with what is known now, before any of it is cut short. */
export async function* withSpeechMasked(entries: Entries, masker: Masker): Entries {
  for await (const entry of entries) yield* textOf(entry) ? maskEntries([entry], masker) : [entry];
}

export async function summaryOf(entries: Entries, priceOf?: PriceOf): Promise<Summary> {
  const messages = { total: 0, user: 0, assistant: 0, toolCalls: 0 };
  const tokens = { input: 0, output: 0, cacheWrite: 0, cacheRead: 0, total: 0 };
  const summary: Summary = { firstPrompt: '', messages, tokens, cost: undefined };

  // An unknown price is NaN, which no later sum can turn back into a number.
  let cost = 0;
  let requests = 0;

  for await (const entry of entries) {
    const speech = speechOf(entry);
    if (speech) {
      messages.total++;
      messages[entry.type]++;
      if (entry.type === 'user') summary.firstPrompt ||= clip(speech, LONGEST_FIRST_PROMPT);
    }
    messages.toolCalls += callsOf(entry).length;

    const at = Date.parse(entry.timestamp) || undefined;
    if (at) {
      summary.modified = new Date(at).toISOString();
      summary.created ??= summary.modified;
    }

    if (entry.usage) {
      const { provider = '', model = '' } = entry;
      const usage = addTokens(tokens, entry.usage);
      cost += priceOf?.({ provider, model, at, ...usage }) ?? NaN;
      requests++;
    }
  }

  const isKnown = !Number.isNaN(cost) && (requests > 0 || messages.assistant === 0);
  return { ...summary, cost: isKnown ? cost : undefined };
}

type Counts = Omit<Summary['tokens'], 'total'>;

function addTokens(sums: Summary['tokens'], usage: Partial<Counts>): Counts {
  const count = (name: keyof Counts): number => Number(usage[name]) || 0;
  const cacheRead = count('cacheRead');
  const cacheWrite = count('cacheWrite');
  const output = count('output');
  const input = Math.max(count('input'), cacheRead + cacheWrite);

  sums.input += input - cacheRead - cacheWrite;
  sums.output += output;
  sums.cacheRead += cacheRead;
  sums.cacheWrite += cacheWrite;
  sums.total += input + output;
  return { input, output, cacheRead, cacheWrite };
}

/** The fields that a list gives for each conversation. */
export function headingOf({ firstPrompt, messages, created, modified }: Summary): object {
  return { firstPrompt, messageCount: messages.total, created, modified };
}

export async function overviewOf(entries: Entries, { config }: Workspace): Promise<object> {
  const summary = await summaryOf(entries, await loadPrices(config.current()));
  return {
    ...headingOf(summary),
    userMessages: summary.messages.user,
    assistantMessages: summary.messages.assistant,
    toolCalls: summary.messages.toolCalls,
    totalTokens: summary.tokens.total,
    estimatedCost: formatCost(summary.cost),
  };
}

export async function statsOf(entries: Entries, { config }: Workspace): Promise<object> {
  const summary = await summaryOf(entries, await loadPrices(config.current()));
  const { tokens, cost, messages, created = '', modified = '' } = summary;
  const durationMs = Date.parse(modified) - Date.parse(created) || 0;
  return { tokens, estimatedCost: formatCost(cost), messages, durationMs };
}

/** The last `limit` things said. `index` counts every entry, so gaps are where tools ran. */
export async function messagesOf(entries: Entries, limit: number): Promise<object> {
  const messages: object[] = [];
  let index = 0;
  let totalCount = 0;

  for await (const entry of entries) {
    const speech = speechOf(entry);
    if (speech) {
      totalCount++;
      const content = clipMiddle(speech, LONGEST_LISTED_MESSAGE);
      if (messages.push({ index, role: entry.type, content }) > limit) messages.shift();
    }
    index++;
  }
  return { messages, totalCount };
}

/** One entry in full, by its place from 0 or by its uuid. */
export async function inspect(entries: Entries, indexOrUuid: string): Promise<object> {
  let index = 0;
  for await (const entry of entries) {
    if (entry.uuid === indexOrUuid || String(index) === indexOrUuid) return detailOf(entry, index);
    index++;
  }

  const remedy = `Give a uuid, or an index from 0 to ${Math.max(0, index - 1)}.`;
  throw new JeevesError('MESSAGE_NOT_FOUND', `There is no message "${indexOrUuid}". ${remedy}`);
}

function detailOf(entry: Entry, index: number): object {
  const toolCalls = callsOf(entry).map(({ id, name, input }) => ({ id, name, input }));
  const toolResults = resultsOf(entry).map(({ tool_use_id, content, is_error }) => ({
    tool_use_id,
    content,
    is_error,
  }));
  const thoughts = blocksOf(entry).flatMap((block) =>
    block.type === 'reasoning' ? block.text : [],
  );
  const reasoning = entry.reasoning || thoughts.join('\n');

  return {
    index,
    uuid: entry.uuid,
    type: entry.type,
    timestamp: entry.timestamp,
    content: speechOf(entry) || textOf(entry),
    ...(reasoning && { reasoning }),
    ...(toolCalls.length > 0 && { toolCalls }),
    ...(toolResults.length > 0 && { toolResults }),
  };
}
