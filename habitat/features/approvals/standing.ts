// /approvals and /hosts: what a model may do without asking again, and a button to take each back.
import type { StandingApprovals, StandingKind } from '../../core/agent/standing-approvals.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import { clip } from '../../core/base/text.ts';
import type { Command } from '../../core/conversation/command.ts';

const PER_PAGE = 20;
const CARD = 'approvals:';
const ALLOWS: Record<StandingKind, string> = {
  host: 'Fetch and clone from',
  logs: 'Read the logs',
  folder: 'Register or clone the folder',
};

export function approvalsCommand(approvals: StandingApprovals): Command {
  return {
    name: 'approvals',
    usage: '[revoke n]',
    description: 'What you always allow, with a button to revoke each',
    effect: 'repeatable',
    ownerOnly: true,

    run({ args, tappedCard, scope }) {
      const [, verb, number] = /^(revoke|from) #?(\d+)$/i.exec(args) ?? [];
      if (args && !verb) {
        throw new JeevesError('INVALID_INPUT', 'Send `/approvals` alone, and tap what to revoke.');
      }
      const id = Number(number ?? 0);
      const remark = verb?.toLowerCase() === 'revoke' ? revoke(approvals, id) : '';
      const { text, buttons } = pageAround(approvals, id);
      const card = tappedCard?.startsWith(CARD) ? tappedCard : CARD + scope.turnId;
      return { text: remark + text, buttons, card };
    },
  };
}

function revoke(approvals: StandingApprovals, id: number): string {
  const found = approvals.all().find((approval) => approval.id === id);
  if (!found) return `There is no approval ${id} now.\n\n`;
  approvals.revoke(id);
  return `Revoked: ${inlineCode(found.subject)}\n\n`;
}

/** The page on which the approval with this id stands, or stood. */
function pageAround(approvals: StandingApprovals, id: number): Reply {
  const all = approvals.all();
  if (all.length === 0) return { text: 'You have given no standing approval.' };

  const position = Math.min(all.filter((one) => one.id < id).length, all.length - 1);
  const start = position - (position % PER_PAGE);
  const page = all.slice(start, start + PER_PAGE);
  const lines = page.map((one) => `#${one.id} ${ALLOWS[one.kind]} ${inlineCode(one.subject)}`);
  const buttons = page.map((one) => [
    { label: `Revoke #${one.id} ${clip(one.subject, 30)}`, command: `/approvals revoke ${one.id}` },
  ]);
  if (all.length > PER_PAGE) {
    lines.push(`These are ${page.length} of ${all.length}.`);
    buttons.push([{ label: 'More', command: `/approvals from ${all[start + PER_PAGE]?.id ?? 0}` }]);
  }
  return { text: ['I do these without asking:', ...lines].join('\n'), buttons };
}

export function hostsCommand(approvals: StandingApprovals): Command {
  return {
    name: 'hosts',
    usage: '[forget host]',
    description: 'The hosts that you always allow',
    effect: 'repeatable',
    ownerOnly: true,

    run({ args }) {
      const [, forgotten] = /^forget\s+(\S+)$/.exec(args.toLowerCase()) ?? [];
      if (args && !forgotten) {
        throw new JeevesError('INVALID_INPUT', 'Send `/hosts` alone, or `/hosts forget host`.');
      }
      const found = approvals.all().find((one) => one.kind === 'host' && one.subject === forgotten);
      if (found) approvals.revoke(found.id);

      const hosts = approvals.subjects('host');
      if (hosts.length === 0) return 'You have not allowed any host by a tap.';
      return {
        text: `I fetch from these without asking: ${escapeMarkdown(hosts.join(', '))}`,
        buttons: hosts.map((host) => [
          { label: `Forget ${host}`, command: `/hosts forget ${host}` },
        ]),
      };
    },
  };
}
