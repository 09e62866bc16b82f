// What the sender is told of work that kept taking Jeeves down.
import { inlineCode } from '../base/markdown.ts';
import { clip } from '../base/text.ts';
import type { InboxItem } from '../store/inbox.ts';
import { COMMAND } from './command-runner.ts';
import type { QueueContext } from './context.ts';
import { MESSAGE } from './message-job.ts';
import type { Sent } from './message-loader.ts';

export function noticeOfSettingAside(context: QueueContext, items: InboxItem[]): string {
  const names = items.flatMap((item) => nameOf(context, item) ?? []);
  return [
    'Jeeves kept going down while working on this, so I have set it aside. Part of it may have ' +
      'been done. Send it again if you still want it.',
    ...names.map((name) => `- ${name}`),
  ].join('\n');
}

function nameOf(context: QueueContext, { kind, payload }: InboxItem): string | undefined {
  if (kind !== MESSAGE && kind !== COMMAND) {
    return context.handlerFor(kind)?.describe?.(payload).title;
  }
  const { text, attachments = [], quotes = [] } = payload as Sent;
  const words = text || attachments[0]?.name || quotes[0]?.text || '';
  return inlineCode(clip(words.trim().replace(/\s+/g, ' '), 80));
}
