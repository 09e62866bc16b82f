import type { UserMessage } from '../agent/arrivals.ts';
import type { TurnScope } from '../agent/tool.ts';
import { JeevesError } from '../base/errors.ts';
import type { Reply } from '../base/reply.ts';
import type { Project } from '../workspace/config.ts';
import type { Sender } from './incoming.ts';

/** What a command or a job says at its end. A string is Markdown. */
export type Answer = string | Reply | Reply[] | undefined;

/** A slash command. It works the same in Telegram, in the terminal and behind a button. */
export interface Command {
  /** Without the slash: lower-case letters, digits and `_`. */
  name: string;
  /**
   * The arguments as /help shows them, such as `project [n] [filter]`. A typed word that has no
   * place in it is refused. `command-usage.ts` lists the placeholders for several words.
   */
  usage?: string;
  description: string;
  /**
   * - `read`: changes nothing, so it skips the line and can be scheduled.
   * - `repeatable`: changes something, and is safe to run again after a crash.
   * - `once`: never runs twice. After a crash its outcome is reported as unknown.
   */
  effect: 'read' | 'repeatable' | 'once';
  ownerOnly?: boolean;
  /** Left out of /help and Telegram's menu, because only buttons use it. */
  hidden?: boolean;
  /** When it is typed, it takes its turn among the conversation's messages. */
  usesModel?: boolean;
  /**
   * True waits for all of the conversation's earlier work, and false for none. By default it waits
   * for no model: reads keep their order, and so do changes. A tap waits only if it runs `once`.
   */
  waitsInLine?: boolean;
  /** Its arguments hold a secret. It runs on arrival, is never stored, and its message is deleted. */
  sensitive?: boolean;
  /** For a command that is sensitive only at times, such as a clone with a token in its URL. */
  holdsSecret?(text: string): boolean;
  /** A thrown JeevesError becomes the answer. */
  run(context: CommandContext): Promise<Answer> | Answer;
}

export interface CommandContext {
  /** Everything after the command's name, trimmed. Only free text keeps a full stop at its end. */
  args: string;
  conversation: string;
  sender: Sender;
  /** The project that `/switch` bound this conversation to. */
  boundProject?: string;
  /** The card whose button was tapped. Answer with this `card` to edit it in place. */
  tappedCard?: string;
  /** When the command arrived. The same on every run. */
  receivedAt: number;
  signal: AbortSignal;
  /** `scope.turnId` names this run of the command. Hand the scope to `Agents.run` for a turn. */
  scope: TurnScope;
  /**
   * The project named at the start of `args`, else the bound one, and the arguments after it.
   * When there is none, or the name is a near miss, it throws a choice of buttons as the answer.
   * `ownWords` of the bound project are never taken for a near miss, such as `test` for `rest`.
   */
  project(ownWords?: (bound: Project) => string[]): { project: Project; rest: string };
  /** The given words as a message for a model, with the quotes and files that came along. */
  messageOf(text: string): Promise<UserMessage>;
  /** Says something before the answer. */
  post(reply: Reply): void;
  /** Replaces the line that says what is happening. */
  progress(text: string): void;
}

/** The number that a command's arguments start with, and the rest. `list` shows the numbers. */
export function leadingNumber(args: string, list: string): { id: number; rest: string } {
  const [, id, rest = ''] = /^#?(\d{1,9})[.,:]?(?:\s+(.*))?$/s.exec(args) ?? [];
  if (id) return { id: Number(id), rest };

  const message = `Put its number after the command. See ${list}.`;
  throw new JeevesError('INVALID_INPUT', message, { offers: [list] });
}

/** The id of the project that is named or bound, for a command that is otherwise about Jeeves itself. */
export function projectAskedAbout(context: CommandContext): string | undefined {
  return context.args || context.boundProject ? context.project().project.id : undefined;
}
