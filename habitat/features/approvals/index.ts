import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';

export function approvalsFeature(
  services: Pick<Services, 'allowedHosts' | 'conversations'>,
): Feature {
  const { allowedHosts, conversations } = services;

  /** The command behind a button of an approval card. */
  const button = (name: string, verdict: 'approved' | 'denied'): Command => ({
    name,
    usage: 'card [always]',
    description: `Mark a request as ${verdict}`,
    effect: 'repeatable',
    ownerOnly: true,
    hidden: true,
    waitsInLine: false,

    run({ args, scope }) {
      const [card = '', extent] = args.split(/\s+/);
      if (extent && extent !== 'always') {
        throw new JeevesError('INVALID_INPUT', 'After the card, give `always` or nothing.');
      }
      const remark = conversations.desk.decide(card, verdict, { always: extent === 'always' });
      // After a crash, it is this very tap that settled the card.
      return scope.resumed ? undefined : remark;
    },
  });

  const hosts: Command = {
    name: 'hosts',
    usage: '[forget host]',
    description: 'The hosts that you always allow',
    effect: 'repeatable',
    ownerOnly: true,

    run({ args }) {
      const [, forgotten] = /^forget\s+(\S+)$/i.exec(args) ?? [];
      if (args && !forgotten) {
        throw new JeevesError('INVALID_INPUT', 'Send `/hosts` alone, or `/hosts forget host`.');
      }
      if (forgotten) allowedHosts.remove(forgotten);

      const tapped = allowedHosts.tapped();
      const list = escapeMarkdown(tapped.join(', '));
      return {
        text: list
          ? `I fetch from these without asking: ${list}`
          : 'You have not allowed any host by a tap.',
        buttons: tapped.map((host) => [
          { label: `Forget ${host}`, command: `/hosts forget ${host}` },
        ]),
      };
    },
  };

  return { commands: [button('approve', 'approved'), button('deny', 'denied'), hosts] };
}
