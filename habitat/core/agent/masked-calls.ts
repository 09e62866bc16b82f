// A transcript shows a call with its secrets masked, and what runs is still what the model asked
// for: the journal holds the difference until the call has ended.
import { JeevesError } from '../base/errors.ts';
import { MASK, type Masker, type Sealed } from '../base/masking.ts';
import type { CallBlock } from '../store/entries.ts';
import type { AgentContext } from './context.ts';
import { isForeign } from './results.ts';
import type { ApprovalRequest, ToolDefinition } from './tool.ts';

type Input = CallBlock['input'];

/** Arguments that are words for a person or a model, or a file's text, in which masks are restored. */
const MAY_HOLD_MASKS = new Set(
  'content oldText newText filter text prompt message reason'.split(' '),
);

/** Keeps the real arguments. Call this before the masked call goes into the transcript. */
export function keepInput(
  { journal, workspace: { masker } }: AgentContext,
  turnId: string,
  { id, input }: CallBlock,
): void {
  if (holdsMask(masker.value(input)))
    journal.hold(`${turnId}.${id}`, masker.seal(JSON.stringify(input)));
}

export function inputAsAsked(
  { journal, workspace }: AgentContext,
  turnId: string,
  { id, input }: CallBlock,
): Input {
  const sealed = holdsMask(input) && (journal.held(`${turnId}.${id}`) as Sealed | undefined);
  return sealed ? (JSON.parse(workspace.masker.unseal(sealed)) as Input) : input;
}

export function forgetInput({ journal }: AgentContext, turnId: string, call: CallBlock): void {
  if (holdsMask(call.input)) journal.release(`${turnId}.${call.id}`);
}

/** A mask is never turned back into its secret, so a call that would act on one cannot be right. */
export function refuseMasks(tool: ToolDefinition, input: Input, masker: Masker): void {
  const json = JSON.stringify(input);
  if (tool.webText && masker.known(json) !== json) {
    throw new JeevesError(
      'PERMISSION_DENIED',
      'That would send a secret to the web. Leave it out.',
    );
  }
  if (tool.repeatable && !tool.gate) return;

  const [field] =
    Object.entries(input).find(
      ([name, value]) => holdsMask(value) && (isForeign(tool) || !MAY_HOLD_MASKS.has(name)),
    ) ?? [];
  if (!field) return;
  throw new JeevesError(
    'PERMISSION_DENIED',
    `Nothing was done: ${field} has ${MASK}, which stands for a value that is hidden from you, ` +
      'and would be used as those very letters. Leave that part out, or take the value from a ' +
      'variable, which the owner can set with /secret. To search for the letters, escape the brackets.',
  );
}

/**
 * A request as the owner is shown it. What the model itself wrote stays in sight, or it could hide
 * a command in the shape of a password. Only a value that Jeeves knows is hidden even there.
 */
export function shownRequest(
  request: ApprovalRequest,
  input: Input,
  masker: Masker,
): ApprovalRequest {
  const written = JSON.stringify(input);
  const show = (text: string): string => masker.textExcept(text, written);
  const { summary, detail } = request;
  return { ...request, summary: show(summary), ...(detail && { detail: show(detail) }) };
}

function holdsMask(value: unknown): boolean {
  return JSON.stringify(value).includes(MASK);
}
