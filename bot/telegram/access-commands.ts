import { escapeMarkdown, JeevesError, sharedChatOf } from '../../habitat/internal.ts';
import type { Button, Command, Reply } from '../../habitat/internal.ts';
import { USER_ID, type Access, type Person } from './access.ts';
import type { BotContext } from './context.ts';
import { chatsOf, closeChats } from './revocation.ts';

const MOST_OFFERED = 5;

export function accessCommands(context: BotContext): Command[] {
  const { access, conversations, database } = context;

  const allow: Command = {
    name: 'allow',
    usage: '[user id]',
    description: 'Let someone else use this bot',
    effect: 'repeatable',
    ownerOnly: true,
    waitsInLine: false,
    run({ args }) {
      if (!args) return offerStrangers(access);

      const id = readId(args, 'allow');
      if (access.roleOf(id) === 'stranger') access.setRole({ id }, 'allowed');
      return (
        `${nameOf(access, id)} can use this bot and read your projects. ` +
        `Approvals, alerts and your own conversations stay with you. To undo it: /revoke ${id}`
      );
    },
  };

  const revoke: Command = {
    name: 'revoke',
    usage: '[user id]',
    description: "End someone's access",
    effect: 'repeatable',
    ownerOnly: true,
    waitsInLine: false,
    run({ args, conversation, scope }) {
      if (!args) return offerAllowed(access);

      const id = readId(args, 'revoke');
      if (id === access.owner()) return 'You are the owner, so you keep your access.';
      if (access.listed().includes(id)) {
        return `${id} is in \`TELEGRAM_ALLOWED_USERS\`. Take the id out of that variable.`;
      }

      const name = nameOf(access, id);
      if (access.roleOf(id) === 'stranger') return `${name} has no access.`;

      const opening = `${name} no longer has access.`;
      const by = conversations.inbox.ofTurn(scope.turnId)?.id;
      database.transaction(() => {
        access.setRole({ id }, 'stranger');
        const report = closeChats(context, chatsOf(context, id), { opening, by });

        // Only the owner gets the full report. In their own chat, its key makes it the answer.
        const home = sharedChatOf({ scope }) && conversations.home();
        if (home) conversations.post(home, report);
        else conversations.post(conversation, report, scope.turnId);
      });
      return opening;
    },
  };

  return [allow, revoke];
}

function offerStrangers(access: Access): Reply {
  const recent = access.withRole('stranger').filter(({ id }) => access.roleOf(id) === 'stranger');
  const how = 'Send `/allow` with a user id. I tell anyone their id when they first write to me.';
  return {
    text: recent.length > 0 ? `${how}\n\nOr pick someone whom I turned away:` : how,
    buttons: buttonsFor(recent.slice(0, MOST_OFFERED), 'allow'),
  };
}

function offerAllowed(access: Access): Reply {
  const allowed = access.withRole('allowed');
  const listed = access.listed().slice(1);
  const lines = [
    allowed.length > 0 ? 'Who should lose access?' : 'You have let nobody in with /allow.',
    listed.length > 0 ? `Let in by \`TELEGRAM_ALLOWED_USERS\`: ${listed.join(', ')}` : '',
  ];
  return { text: lines.filter(Boolean).join('\n'), buttons: buttonsFor(allowed, 'revoke') };
}

/** The id comes first, since anyone can take any name. */
function buttonsFor(people: Person[], command: string): Button[][] {
  return people.map(({ id, name }) => [
    { label: name ? `${id} · ${name}` : String(id), command: `/${command} ${id}` },
  ]);
}

function nameOf(access: Access, id: number): string {
  const name = access.withRole('allowed').find((person) => person.id === id)?.name;
  return name ? `${escapeMarkdown(name)} (${id})` : `User ${id}`;
}

function readId(args: string, command: string): number {
  if (USER_ID.test(args)) return Number(args);
  throw new JeevesError(
    'INVALID_INPUT',
    `That is not a user id, which is a number. Send /${command} alone to pick from a list.`,
    { offers: [`/${command}`] },
  );
}
