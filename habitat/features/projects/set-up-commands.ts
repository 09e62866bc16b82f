// /clone and /detect: from a URL to a project that knows its logs, status file and tests.
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import { withoutEndPunctuation } from '../../core/base/typing.ts';
import type { Answer, CommandContext } from '../../core/conversation/command.ts';
import { adoptDetected } from './checkouts.ts';
import { cloneProject } from './clone.ts';
import { describeDetected, detect, fingerprintOf } from './detect.ts';
import { offerCard } from './offer.ts';
import type { CommandServices } from './services.ts';
import { projectButtons } from './status-cards.ts';

/** A password, or a user name as long as a token. Some hosts put a plain name in their URLs. */
export const URL_WITH_SECRET = /:\/\/(?:[^\s/:@]{0,256}:[^\s/]{1,2048}|[^\s/@]{24,2048})@/;
/** A command with a secret is never stored, so its clone could be neither stopped nor resumed. */
const NO_SECRET_IN_URL =
  'That URL holds a password or token, so I did not keep it or clone it. On the machine, give git ' +
  'a credential helper or an SSH key and send the plain URL, or run `jeeves agent clone URL` there.';

const LONGEST_NAME = 100;
/** People paste `git clone` with the URL, and quote names as they would in a sentence. */
const ARGUMENTS =
  /^(?:git clone\s+)?(?:["“]([^"”]+)["”]|<?(\S+?)>?)(?:\s+(?:as\s+)?["“]?(.*?)["”]?)?$/s;

export async function clone(services: CommandServices, context: CommandContext): Promise<Answer> {
  if (URL_WITH_SECRET.test(context.args)) return NO_SECRET_IN_URL;
  const [, quoted, bare, name = ''] = ARGUMENTS.exec(context.args) ?? [];
  const gitUrl = quoted ?? (bare?.includes(':') ? withoutEndPunctuation(bare) : bare);
  if (!gitUrl) {
    const example = inlineCode('/clone https://github.com/you/app My App');
    const text = `Which repository? Send its URL, and a name if you like:\n${example}`;
    return { text, onReply: '/clone', wantsReply: true };
  }
  if (name.length > LONGEST_NAME) {
    throw new JeevesError('INVALID_INPUT', `Keep the name to ${LONGEST_NAME} characters.`);
  }

  context.progress('Cloning');
  const input = { gitUrl, name: name.replace(/\s+/g, ' ') };
  const { project, detected, message } = await cloneProject(services, input, context);

  const offer = offerCard(project, detected, context.scope.turnId);
  const text = escapeMarkdown(message);
  if (offer) return { ...offer, text: `${text}\n\n${offer.text}` };
  return { text, buttons: [projectButtons(project, 'Status')] };
}

/** Shows what can be found. With the fingerprint that its button carries, it saves that too. */
export async function offerOrAdopt(
  { projects, machines }: Pick<CommandServices, 'projects' | 'machines'>,
  context: CommandContext,
): Promise<Reply> {
  const { project, rest: fingerprint } = context.project();
  const detected = await detect(project, await machines.filesOf(project));
  const offer = offerCard(project, detected, context.scope.turnId);
  const name = `**${escapeMarkdown(project.name)}**`;
  const card = context.tappedCard;

  if (!offer) return { text: `There is nothing more to set up for ${name} that I can find.` };
  if (fingerprint !== fingerprintOf(detected)) {
    const text = fingerprint ? `The project has changed since then. ${offer.text}` : offer.text;
    return { ...offer, text, card: card ?? offer.card };
  }

  adoptDetected(projects, project.id, detected);
  const lines = describeDetected(detected).map((line) => `- ${escapeMarkdown(line)}`);
  return {
    text: [`${name} is set up:`, ...lines].join('\n'),
    buttons: [projectButtons(project, 'Status')],
    card,
  };
}
