import { inlineCode } from '../../core/base/markdown.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import { settingNotices, type SettingsServices } from './notices.ts';

export { liveUnreadSettings } from './notices.ts';

/** Notices about settings that are broken or have no effect, and the button that mends a key. */
export function settingsFeature(services: SettingsServices): Feature {
  const correctKey: Command = {
    name: 'correct_key',
    usage: 'key',
    description: 'Rename a mistyped key in config.json',
    effect: 'repeatable',
    ownerOnly: true,
    hidden: true,

    run({ args }) {
      const meant = services.workspace.config.correctKey(args);
      return meant
        ? `${inlineCode(args)} is now ${inlineCode(meant)}, and counts from here on.`
        : `config.json has no mistyped key ${inlineCode(args)} to rename.`;
    },
  };
  return { commands: [correctKey], beforeAnswer: settingNotices(services) };
}
