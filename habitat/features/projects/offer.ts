import type { CallContext } from '../../core/agent/tool.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Project } from '../../core/workspace/config.ts';
import { describeDetected, fingerprintOf, type Detected } from './detect.ts';

/** The card that offers what was found in a project for one tap, unless nothing was. */
export function offerCard(project: Project, detected: Detected, key: string): Reply | undefined {
  const lines = describeDetected(detected).map((line) => `- ${escapeMarkdown(line)}`);
  if (lines.length === 0) return undefined;
  return {
    text: [`I found these in **${escapeMarkdown(project.name)}**:`, ...lines].join('\n'),
    buttons: [
      [{ label: 'Use these', command: `/detect ${project.id} ${fingerprintOf(detected)}` }],
    ],
    card: `detect:${key}`,
  };
}

/** Posts the card, and returns the part of a tool's result that tells of it. */
export function offerDetected(project: Project, detected: Detected, call: CallContext): object {
  const card = offerCard(project, detected, call.key);
  if (!card) return {};
  if (!call.conversation) return { detected };

  call.post(card);
  return { detected, note: 'What was detected is not set yet. The owner has a button for it.' };
}
