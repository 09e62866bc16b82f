import { JeevesError } from '../../core/base/errors.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { approvalsCommand, hostsCommand } from './standing.ts';

export function approvalsFeature(
  services: Pick<Services, 'standingApprovals' | 'conversations'>,
): Feature {
  const { standingApprovals, conversations } = services;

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
      const remark = conversations.approvalCards.decide(card, verdict, {
        always: extent === 'always',
      });
      // After a crash, it is this very tap that settled the card.
      return scope.resumed ? undefined : remark;
    },
  });

  return {
    commands: [
      button('approve', 'approved'),
      button('deny', 'denied'),
      approvalsCommand(standingApprovals),
      hostsCommand(standingApprovals),
    ],
  };
}
