import { inlineCode } from '../../core/base/markdown.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';

/** The button under a notice about a mistyped key in config.json. */
export function settingsFeature({ workspace }: Pick<Services, 'workspace'>): Feature {
  const correctKey: Command = {
    name: 'correct_key',
    usage: 'key',
    description: 'Rename a mistyped key in config.json',
    effect: 'repeatable',
    ownerOnly: true,
    hidden: true,

    run({ args }) {
      const meant = workspace.config.correctKey(args);
      return meant
        ? `${inlineCode(args)} is now ${inlineCode(meant)}, and counts from here on.`
        : `config.json has no mistyped key ${inlineCode(args)} to rename.`;
    },
  };
  return { commands: [correctKey] };
}
