// Which project a command is about. A word that may be a mistyped name is asked about, and never
// passed on to the bound project.
import { JeevesError } from '../base/errors.ts';
import { escapeMarkdown } from '../base/markdown.ts';
import { inRows, type Button, type Reply } from '../base/reply.ts';
import { isSlipFor, nearestName } from '../base/suggest.ts';
import { clip } from '../base/text.ts';
import { findNamed, nameKey, PUNCTUATION } from '../base/typing.ts';
import type { Project } from '../workspace/config.ts';
import type { Projects } from '../workspace/projects.ts';

const LONGEST_NAME_IN_WORDS = 5;
const MOST_BUTTONS = 40;
const BUTTONS_IN_A_ROW = 2;
/** A shorter word begins too many names to be taken for the start of one. */
const SHORTEST_START = 4;
const MARKS_AT_END = new RegExp(`(?<=\\s)[${PUNCTUATION}]+$`);

/** Ends a command that cannot tell what is meant. Its reply is the command's answer. */
export class ChoiceNeeded extends JeevesError {
  readonly reply: Reply;

  constructor(reply: Reply) {
    super('AGENT_NOT_FOUND', reply.text);
    this.reply = reply;
  }
}

/** A command as it was given. */
interface Request {
  name: string;
  /** Default: a project and nothing else. */
  usage?: string;
  args: string;
  boundProject?: string;
  ownWords?: (bound: Project) => string[];
}

export interface Choice {
  project: Project;
  /** The arguments after the project's name. */
  rest: string;
}

/** The project named at the start of a command's arguments, else the bound one. */
export function chooseProject(projects: Projects, request: Request): Choice {
  const { args, boundProject } = request;
  const named = leadingProject(projects, args);
  if (named) return named;
  if (!boundProject || (args && takesOnlyProject(request))) {
    throw new ChoiceNeeded(offerProjects(projects, request));
  }

  const bound = projects.get(boundProject);
  const others = projects.list().filter(({ id }) => id !== bound.id);
  const isOwnWord = findNamed(args, request.ownWords?.(bound) ?? [], String);
  const miss = isOwnWord ? undefined : nearMiss(others, args);
  if (!miss) return { project: bound, rest: args };

  throw new ChoiceNeeded({
    text: `${noSuchProject(miss.typed)} Did you mean ${escapeMarkdown(miss.project.id)}, or is this for ${escapeMarkdown(bound.id)}?`,
    buttons: [[buttonFor(request, miss.project.id, miss.rest), buttonFor(request, bound.id, args)]],
  });
}

export function leadingProject(projects: Projects, args: string): Choice | undefined {
  for (const { typed, rest } of openingsOf(args)) {
    const project = projects.find(typed);
    // Marks that stand apart from the name are the command's own, as in `/logs shop ???`.
    const marks = MARKS_AT_END.exec(typed)?.[0] ?? '';
    if (project?.name.endsWith(marks)) return { project, rest };
  }
  return undefined;
}

/** The project whose name the arguments almost begin with: `shpo`, `shop's` or `shop-api`. */
export function nearMiss(
  projects: Project[],
  args: string,
): (Choice & { typed: string }) | undefined {
  // A word in quotes is an argument, such as a filter, and no name.
  if (/^["“„«'‘]/.test(args)) return undefined;

  for (const { typed, rest } of openingsOf(args).toReversed()) {
    const key = nameKey(typed);
    const isClose = (name: string): boolean =>
      isSlipFor(key, name) ||
      (key.length >= SHORTEST_START && name.startsWith(key)) ||
      (!key.includes(' ') && key.match(/[\p{L}\p{N}]+/u)?.[0] === name);
    const project = projects.find(({ id, name }) => [id, name].map(nameKey).some(isClose));
    if (project) return { project, typed, rest };
  }
  return undefined;
}

export function offerProjects(projects: Projects, request: Request): Reply {
  const ids = projects.list().map(({ id }) => id);
  if (ids.length === 0) return { text: 'There are no projects yet. Add one with `/clone url`.' };

  const { args, usage = '' } = request;
  const [first = '', ...others] = takesOnlyProject(request) ? [args] : args.split(/\s+/);
  const afterFirst = args.slice(first.length).trim();

  const nearest = first && nearestName(nameKey(first), ids);
  if (nearest) {
    const text = `${noSuchProject(first)} Did you mean ${escapeMarkdown(nearest)}?`;
    return { text, buttons: [[buttonFor(request, nearest, afterFirst)]] };
  }

  // When there are only a few words, the first was probably meant as a name. A number, a longer
  // sentence and a question are kept whole, since they are what the command is about.
  const looksLikeName = /^\p{L}/u.test(first) && others.length < 2 && !/what|question/.test(usage);
  const namesProject = first !== '' && (looksLikeName || takesOnlyProject(request));
  const buttons = ids
    .slice(0, MOST_BUTTONS)
    .map((id) => buttonFor(request, id, namesProject ? afterFirst : args));
  const more = ids.length > MOST_BUTTONS ? ' Type its name if it is not among these.' : '';
  return {
    text: `${namesProject ? `${noSuchProject(first)} ` : ''}Which project?${more}`,
    buttons: inRows(buttons, BUTTONS_IN_A_ROW),
  };
}

/** Each way of cutting the arguments after their first few words, the longest opening first. */
function openingsOf(args: string): { typed: string; rest: string }[] {
  const words = args.matchAll(/\S+/g).take(LONGEST_NAME_IN_WORDS).toArray();
  return words
    .map((word) => word.index + word[0].length)
    .map((end) => ({ typed: args.slice(0, end), rest: args.slice(end).trim() }))
    .toReversed();
}

function takesOnlyProject({ usage = 'project' }: Request): boolean {
  return !usage.includes(' ');
}

function noSuchProject(typed: string): string {
  return `There is no project “${escapeMarkdown(clip(typed, 64))}”.`;
}

function buttonFor({ name }: Request, id: string, rest: string): Button {
  return { label: id, command: `/${name} ${id} ${rest}`.trim() };
}
