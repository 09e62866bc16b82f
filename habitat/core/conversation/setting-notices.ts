import { shortHash } from '../base/hash.ts';
import { escapeMarkdown } from '../base/markdown.ts';
import type { Reply } from '../base/reply.ts';
import type { Database } from '../store/database.ts';
import type { Unread } from '../workspace/config-file.ts';
import { liveUnreadSettings } from '../workspace/unread.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Channels } from './channels.ts';
import { channelOf, TELEGRAM, type Directory } from './directory.ts';

interface NoticeContext {
  workspace: Workspace;
  database: Database;
  channels: Channels;
  directory: Directory;
}

const SETTING = 'unread-settings-told';
const MOST_IN_A_NOTICE = 10;

/** Tells the owner once of each setting that has no effect, in their private chat or a terminal. */
export class SettingNotices {
  readonly #context: NoticeContext;
  readonly #unread: () => Promise<Unread[]>;

  constructor(context: NoticeContext) {
    this.#context = context;
    this.#unread = liveUnreadSettings(context.workspace);
  }

  async tell(conversation: string): Promise<void> {
    const { workspace, database, channels, directory } = this.#context;
    const isOwners = channelOf(conversation) !== TELEGRAM || conversation === directory.home();
    if (!isOwners || workspace.config.problem()) return;

    const unread = await this.#unread();
    const told = database.setting<string[]>(SETTING) ?? [];
    const fresh = unread.filter((one) => !told.includes(idOf(one)));
    if (fresh.length === 0 && told.length <= unread.length) return;

    database.transaction(() => {
      if (fresh.length > 0) channels.post(conversation, noticeOf(fresh));
      // What has been mended is forgotten, so the same slip is named if it comes back.
      database.saveSetting(SETTING, unread.map(idOf));
    });
  }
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

/** A key that has only moved to another line is no news. */
function idOf({ text }: Unread): string {
  return shortHash(text.replace(/, line \d+/, ''), 12);
}
