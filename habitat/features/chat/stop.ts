// /stop ends what a conversation is waiting for. What runs beside it is named, each with a button.
import type { Reply } from '../../core/base/reply.ts';
import type { Ongoing } from '../../core/conversation/canceller.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Services } from '../services.ts';

type StopServices = Pick<Services, 'conversations'>;

const MOST_NAMED = 20;

export function stopCommand({ conversations }: StopServices): Command {
  return {
    name: 'stop',
    description: 'Stop what I am doing here',
    effect: 'repeatable',
    waitsInLine: false,

    run(context) {
      const { conversation, scope } = context;
      // The key is that of this command's own answer, so a rerun after a crash adds no second one.
      const before = conversations.inbox.ofTurn(scope.turnId)?.id;
      const stopped = conversations.canceller.stop(conversation, { before, key: scope.turnId });

      const ongoing = conversations.canceller.ongoing(conversation);
      if (ongoing.length === 0) return stopped ? undefined : 'Nothing is running here.';
      context.post(offerToCancel(ongoing));
      return undefined;
    },
  };
}

function offerToCancel(ongoing: Ongoing[]): Reply {
  const named = ongoing.slice(0, MOST_NAMED);
  const isOne = named.length === 1;
  // They get letters, since a number could be mistaken for that of a fix or a schedule.
  const letterOf = (index: number): string => String.fromCodePoint(65 + index);

  const lines = named.map(({ title }, index) => (isOne ? title : `${letterOf(index)}. ${title}`));
  if (ongoing.length > named.length) lines.push(`…and ${ongoing.length - named.length} more.`);
  return {
    text: ['Still going on here:', ...lines].join('\n'),
    buttons: named.map(({ id, cancel = `/cancel_job ${id}` }, index) => [
      { label: isOne ? 'Cancel' : `Cancel ${letterOf(index)}`, command: cancel },
    ]),
  };
}

/** The command behind Cancel, for work whose feature has none of its own. */
export function cancelJobCommand({ conversations }: StopServices): Command {
  return {
    name: 'cancel_job',
    usage: 'number',
    description: 'Cancel work that /stop left running',
    effect: 'repeatable',
    waitsInLine: false,
    hidden: true,

    run({ args, conversation, scope }) {
      const job = conversations.canceller
        .ongoing(conversation)
        .find(({ id }) => String(id) === args);
      // After a crash, it is this very tap that ended it.
      if (!job) return scope.resumed ? 'Cancelled.' : 'That is over, or has moved on. See /stop.';

      conversations.canceller.cancelJob(job.id);
      return `Cancelled: ${job.title}`;
    },
  };
}
