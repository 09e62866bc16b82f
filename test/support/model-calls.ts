import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import type { createJeeves } from './habitat.ts';

type Jeeves = Awaited<ReturnType<typeof createJeeves>>;

interface AttemptOptions {
  /** What the owner wrote. `/ask project …` hands the call to that project's sub-agent. */
  message?: string;
  /** The button that the owner taps if asked. */
  answer?: string | RegExp;
}

/**
 * Has a scripted model make one call. Returns what the model was told, and the text of the
 * approval card if there was one.
 */
export async function attempt(
  jeeves: Jeeves,
  tool: string,
  input: object,
  { message = 'Go ahead', answer = /Deny/ }: AttemptOptions = {},
) {
  let result;
  jeeves.gemini.script(callTool(tool, input), (request) => {
    result = request.results[0].result;
    return 'Done.';
  });

  const replies = await jeeves.say(message);
  const card = replies.find(({ buttons }) =>
    buttons?.flat().some(({ label }) => /Deny/.test(label)),
  );
  if (card) replies.push(...(await jeeves.tap(answer)));
  return { result, card: card?.text, replies };
}

export const APPROVE = { answer: /Approve/ };
