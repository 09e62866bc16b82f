import { JeevesError } from '../base/errors.ts';
import { escapeMarkdown } from '../base/markdown.ts';
import type { Button, Reply } from '../base/reply.ts';
import { nearestName } from '../base/suggest.ts';
import { clip } from '../base/text.ts';
import type { Projects } from '../projects/projects.ts';
import type { AgentEntry } from '../workspace/schema/config.ts';

const LONGEST_NAME_IN_WORDS = 5;
const MOST_BUTTONS = 40;
const BUTTONS_IN_A_ROW = 2;

/** Ends a command that cannot tell which project is meant. Its reply is the command's answer. */
export class ChoiceNeeded extends JeevesError {
  readonly reply: Reply;

  constructor(reply: Reply) {
    super('AGENT_NOT_FOUND', reply.text);
    this.reply = reply;
  }
}

/** The project named at the start of a command's arguments, else the bound one. */
export function chooseProject(
  projects: Projects,
  { name, args, boundProject }: { name: string; args: string; boundProject?: string },
): { project: AgentEntry; rest: string } {
  const words = [...args.matchAll(/\S+/g)].slice(0, LONGEST_NAME_IN_WORDS);
  const ends = words.map((word) => word.index + word[0].length);

  for (const end of ends.toReversed()) {
    const project = projects.find(args.slice(0, end).replace(/^["“]|["”:,]+$/g, ''));
    if (project) return { project, rest: args.slice(end).trim() };
  }

  if (boundProject) return { project: projects.get(boundProject), rest: args };
  throw new ChoiceNeeded(offerProjects(projects.list(), name, args));
}

function offerProjects(projects: AgentEntry[], command: string, args: string): Reply {
  if (projects.length === 0)
    return { text: 'There are no projects yet. Add one with `/clone url`.' };

  const ids = projects.map(({ id }) => id);
  const [first = '', ...others] = args.split(/\s+/);
  const afterFirst = args.slice(first.length).trim();
  const buttonFor = (id: string, rest: string): Button => ({
    label: id,
    command: `/${command} ${id} ${rest}`.trim(),
  });

  const nearest = first && nearestName(first, ids);
  const unknown = `There is no project “${escapeMarkdown(clip(first, 64))}”.`;
  if (nearest) {
    const text = `${unknown} Did you mean ${escapeMarkdown(nearest)}?`;
    return { text, buttons: [[buttonFor(nearest, afterFirst)]] };
  }

  // A number or a sentence is what the command is about. A word or two began with a wrong name.
  const namesProject = /^\p{L}/u.test(first) && others.length < 2;
  const buttons = ids
    .slice(0, MOST_BUTTONS)
    .map((id) => buttonFor(id, namesProject ? afterFirst : args));
  const more = ids.length > MOST_BUTTONS ? ' Type its name if it is not among these.' : '';
  return {
    text: `${namesProject ? `${unknown} ` : ''}Which project?${more}`,
    buttons: Object.values(
      Object.groupBy(buttons, (_, index) => Math.floor(index / BUTTONS_IN_A_ROW)),
    ) as Button[][],
  };
}
