// The kinds of question that the command line asks. All of them are drawn on stderr.
import * as clack from '@clack/prompts';
import { JeevesError, type Button } from '../../habitat/internal.ts';
import type { Cli } from './cli.ts';

export const ON_STDERR = { output: process.stderr };

export async function askHidden(cli: Cli, message: string): Promise<string> {
  return answered(await clack.password({ ...optionsFor(cli), message })) ?? '';
}

/** `findFault` says what is wrong with an answer, which is then asked for again. */
export async function askText(
  cli: Cli,
  message: string,
  findFault: (answer: string) => string | undefined,
): Promise<string> {
  const validate = (answer = ''): string | undefined =>
    answer.trim() ? findFault(answer.trim()) : undefined;
  return answered(await clack.text({ ...optionsFor(cli), message, validate }))?.trim() ?? '';
}

export async function askYesOrNo(cli: Cli, message: string, initialValue = true): Promise<boolean> {
  return answered(await clack.confirm({ ...optionsFor(cli), message, initialValue })) ?? false;
}

/** Every choice starts ticked. */
export async function askWhich(cli: Cli, message: string, choices: string[]): Promise<string[]> {
  const options = choices.map((value) => ({ value }));
  const settings = { message, options, initialValues: choices, required: false, maxItems: 12 };
  return answered(await clack.multiselect({ ...optionsFor(cli), ...settings })) ?? [];
}

/** The second button starts selected, so that a stray Enter approves nothing. */
export async function askButton(cli: Cli, buttons: Button[]): Promise<Button> {
  const options = buttons.map((value) => ({ value, label: value.label }));
  const settings = { message: 'Your answer', options, initialValue: buttons[1] };
  return answered(await clack.select({ ...optionsFor(cli), ...settings })) as Button;
}

function optionsFor({ signal }: Cli): clack.CommonOptions {
  return { ...ON_STDERR, signal };
}

function answered<T>(answer: T | typeof clack.CANCEL_SYMBOL): T | undefined {
  if (clack.isCancel(answer)) throw new JeevesError('CANCELLED', 'Cancelled.');
  return answer as T | undefined;
}
