// Compaction appends a summary of the older history. It never parts a call from its result.
import { randomUUID } from 'node:crypto';
import type { Masker } from '../base/masking.ts';
import { loadPrompt } from '../base/prompts.ts';
import { clipMiddle } from '../base/text.ts';
import { blocksOf, resultsOf, textOf, type Block, type Entry } from '../store/entries.ts';
import type { Session } from '../store/session.ts';
import { maskEntries } from './masked-history.ts';
import type { ModelCaller } from './model-caller.ts';
import { tokensIn } from './tokens.ts';
import { visibleEntries } from './withheld.ts';

const LONGEST_SOURCE = 400_000;
const LONGEST_SUMMARY = 12_000;
const MOST_URLS = 200;

export interface CompactionPlan {
  /** What the summary replaces. */
  covered: Entry[];
  firstKept: Entry | undefined;
}

/**
 * Keeps about `keepTokens` of the newest history. In the middle of a turn it keeps at least the
 * last step, or the messages that have not been answered yet.
 */
export function planCompaction(
  session: Session,
  keepTokens: number,
  { midTurn }: { midTurn: boolean },
): CompactionPlan {
  const entries = visibleEntries(session);
  const lastAnswer = entries.findLastIndex(({ type }) => type === 'assistant');
  const inProgress = entries[lastAnswer]?.outcome || lastAnswer < 0 ? lastAnswer + 1 : lastAnswer;

  let cut = midTurn ? inProgress : entries.length;
  let kept = tokensIn(entries.slice(cut), session);
  for (let index = cut - 1; index >= 0; index--) {
    const entry = entries[index] as Entry;
    kept += tokensIn([entry], session);
    if (kept > keepTokens) break;
    if (resultsOf(entry).length === 0) cut = index;
  }
  return { covered: entries.slice(0, cut), firstKept: entries[cut] };
}

/** Has the model write the notes. Throws when it cannot. */
export async function summarise(
  session: Session,
  { covered }: CompactionPlan,
  model: ModelCaller,
): Promise<string> {
  const source = clipMiddle(asPlainText(session, covered, model.masker), LONGEST_SOURCE);
  const answer = await model.ask(() => ({
    prompt: [
      { role: 'system', content: loadPrompt('compaction') },
      { role: 'user', content: [{ type: 'text', text: source }] },
    ],
  }));
  return answer.text;
}

/** For when the history has to shrink and no model will summarise it. */
export function excerpt(session: Session, { covered }: CompactionPlan, masker: Masker): string {
  // The cut may fall between a request and its answer, which would make the request look open.
  const text = clipMiddle(asPlainText(session, covered, masker), LONGEST_SUMMARY / 2);
  return loadPrompt('notes/excerpt', { text });
}

/** `requests` are those of the turn in progress. What the summary covers of them is kept word for word. */
export function appendSummary(
  session: Session,
  { covered, firstKept }: CompactionPlan,
  notes: string,
  requests: Entry[] = [],
): void {
  const sections = [
    loadPrompt('notes/summary', { notes: clipMiddle(notes.trim(), LONGEST_SUMMARY) }),
  ];
  const kept = new Set(session.entries.flatMap((e) => (covered.includes(e) ? [] : e.uuid)));
  const lost = requests.filter(({ uuid }) => !kept.has(uuid));
  if (lost.length > 0) {
    const texts = lost.map((request) => clipMiddle(textOf(request), LONGEST_SUMMARY / lost.length));
    sections.push(loadPrompt('notes/request-in-progress'), ...texts);
  }

  const urls = [session.summary, ...covered].flatMap((entry) => entry?.urls ?? []);
  session.append({
    type: 'user',
    uuid: randomUUID(),
    content: sections.join('\n\n'),
    note: true,
    compaction: { firstKept: firstKept?.uuid },
    urls: [...new Set(urls)].slice(-MOST_URLS),
  });
}

function asPlainText({ summary }: Session, entries: Entry[], masker: Masker): string {
  const lines = maskEntries(entries, masker).flatMap((entry) =>
    blocksOf(entry).flatMap((block) => describe(block, entry.type === 'user')),
  );
  return [...(summary ? [masker.text(textOf(summary))] : []), ...lines].join('\n\n');
}

function describe(block: Block, byPerson: boolean): string | never[] {
  switch (block.type) {
    case 'text':
      return `${byPerson ? 'Person' : 'Assistant'}: ${clipMiddle(block.text, 20_000)}`;
    case 'media':
      return `Attached: ${block.name}, kept as ${block.path}`;
    case 'tool_use':
      return `Call: ${block.name} ${clipMiddle(JSON.stringify(block.input), 1000)}`;
    case 'tool_result':
      return `Result: ${clipMiddle(block.content, 2000)}`;
    case 'reasoning':
      return [];
  }
}
