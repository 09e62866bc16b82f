import { stampOf } from '../../core/base/files.ts';
import { shortHash } from '../../core/base/hash.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import { channelOf, TELEGRAM } from '../../core/conversation/names.ts';
import type { Unread } from '../../core/workspace/config-file.ts';
import { liveStimulus } from '../../core/workspace/stimulus.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Services } from '../services.ts';

export type SettingsServices = Pick<Services, 'conversations' | 'database' | 'workspace'>;

const SETTING = 'unread-settings-told';
const MOST_IN_A_NOTICE = 10;

/** Lists what the owner wrote in config.json and the prompt's front matter that has no effect. */
export function liveUnreadSettings(workspace: Workspace): () => Promise<Unread[]> {
  const stimulus = liveStimulus(workspace);

  return async () => {
    // A prompt that cannot be read at all is reported by the turn that needs it.
    const prompt = await stimulus().catch(() => undefined);
    return [
      ...workspace.config.unread(),
      ...(prompt?.options.unread ?? []).map((text) => ({ text })),
    ];
  };
}

/**
 * Tells each conversation once that config.json is broken. Of a setting that has no effect, only
 * the owner is told, in their private chat or a terminal.
 */
export function settingNotices(services: SettingsServices): Feature['beforeAnswer'] {
  const { conversations, database, workspace } = services;
  const unreadSettings = liveUnreadSettings(workspace);

  return async (conversation) => {
    const problem = workspace.config.problem();
    if (problem) {
      const text = `${escapeMarkdown(problem.message)} Until then I use the last good settings.`;
      const key = `${conversation}:${stampOf(workspace.config.path)}`;
      return conversations.post(conversation, text, key);
    }
    if (channelOf(conversation) === TELEGRAM && conversation !== conversations.home()) return;

    const unread = await unreadSettings();
    const told = database.setting<string[]>(SETTING) ?? [];
    const fresh = unread.filter((one) => !told.includes(idOf(one)));
    if (fresh.length === 0 && told.length <= unread.length) return;

    database.transaction(() => {
      if (fresh.length > 0) conversations.post(conversation, noticeOf(fresh));
      // What has been mended is forgotten, so the same slip is named if it comes back.
      database.saveSetting(SETTING, unread.map(idOf));
    });
  };
}

function noticeOf(unread: Unread[]): Reply {
  const shown = unread.slice(0, MOST_IN_A_NOTICE);
  const lines = shown.map(({ text }) => `⚠️ ${escapeMarkdown(text)}`);
  if (unread.length > shown.length) lines.push('`jeeves doctor` lists the others.');

  const renames = new Map(
    shown.flatMap(({ rename }) => (rename ? [[rename.from, rename.to]] : [])),
  );
  const buttons = [...renames].map(([from, to]) => [
    { label: `Rename to ${to}`, command: `/correct_key ${from}` },
  ]);
  return { text: lines.join('\n\n'), ...(buttons.length > 0 && { buttons }) };
}

/** The line is left out, so that a key which has only moved is not reported again. */
function idOf({ text }: Unread): string {
  return shortHash(text.replace(/, line \d+/, ''), 12);
}
