// A command's `usage` says which words it takes. The runner holds every command to it, so a word
// that has no place is refused before the command can drop it.
import { escapeMarkdown, inlineCode } from '../base/markdown.ts';
import { clip } from '../base/text.ts';
import { INVISIBLE, withoutEndPunctuation } from '../base/typing.ts';
import type { Projects } from '../workspace/projects.ts';
import type { Command } from './command.ts';
import { ChoiceNeeded, leadingProject, offerProjects } from './project-choice.ts';

/** Placeholders for the rest of the line, which reaches the command exactly as it was typed. */
const FREE_TEXT = new Set(['what', 'question', 'filter', 'arguments', 'value', 'name']);
/** Placeholders whose command reads the words itself, as in "2 hours". Any other is one word. */
const PHRASES = new Set(['time', 'since', 'provider/model']);

/** The arguments without a phone's additions. Throws a refusal when there is a word too many. */
export function placeArguments(
  projects: Projects,
  { name, usage = '', sensitive }: Command,
  typed: string,
): string {
  const slots: string[] = usage.match(/[^\s[\]]+/g) ?? [];
  // A refusal would repeat the secret.
  if (sensitive || slots.some((slot) => FREE_TEXT.has(slot))) return typed;

  const args = withoutEndPunctuation(typed.replace(INVISIBLE, '').replace(/\s+/g, ' '));
  if (slots.some((slot) => PHRASES.has(slot))) return args;

  // A project's name fills one place, however many words it has.
  const takesProject = slots[0]?.split('|').includes('project');
  const named = takesProject ? leadingProject(projects, args) : undefined;
  const words = named ? [named.project.id, ...wordsOf(named.rest)] : wordsOf(args);
  if (words.length <= slots.length) return args;
  if (takesProject && !named && slots.length === 1) {
    throw new ChoiceNeeded(offerProjects(projects, { name, usage, args }));
  }

  const extra = escapeMarkdown(clip(words.slice(slots.length).join(' '), 64));
  const takes = usage ? `takes ${inlineCode(usage)}` : 'takes no words';
  const command = [`/${name}`, ...words.slice(0, slots.length)].join(' ');
  throw new ChoiceNeeded({
    text: `I cannot place “${extra}”, so I have done nothing. ${inlineCode(`/${name}`)} ${takes}.`,
    buttons: [[{ label: command, command }]],
  });
}

function wordsOf(text: string): string[] {
  return text.match(/\S+/g) ?? [];
}
