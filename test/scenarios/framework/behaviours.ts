// How the scripted model behaves. The newest behaviour answers, until it is spent.
import type { Answer, GeminiRequest } from '../../../bot/selftest/stand-ins/gemini.ts';

/** Returns undefined once it is spent, which hands over to the behaviour before it. */
export type Behaviour = (request: GeminiRequest) => Answer | string | undefined;

export const call = (name: string, args: object = {}) => ({ name, args });

/** Makes the calls in its first step, and then answers. */
export function completes(
  text: string | ((request: GeminiRequest) => string),
  ...calls: ReturnType<typeof call>[]
): Behaviour {
  return (request) => {
    const isResuming = request.userText.startsWith('[Back to');
    if (calls.length > 0 && request.step === 0 && !isResuming) return { calls };
    return typeof text === 'string' ? text : text(request);
  };
}

/** Says that it will do something, and calls nothing. */
export function narrates(text = 'I shall see to it at once.'): Behaviour {
  return () => text;
}

export function narratesThen(clean: Behaviour): Behaviour {
  const narration = once(narrates());
  return (request) => narration(request) ?? clean(request);
}

export function errors(error: Answer['error'], retrySeconds?: number): Behaviour {
  return () => ({ error, retrySeconds });
}

/** Refuses every request whose history is longer than this. */
export function contextExhausted(characters: number, otherwise: Behaviour): Behaviour {
  return (request) => {
    const isTooLong = JSON.stringify(request.body.contents).length > characters;
    return isTooLong ? { error: 'overflow' } : otherwise(request);
  };
}

/** Takes the request and never answers. */
export function silent(): Behaviour {
  return () => ({ cut: 'stall' });
}

/** These answers, word for word, one to a request. */
export function script(...steps: (Answer | string | Behaviour)[]): Behaviour {
  return (request) => {
    const step = steps.shift();
    return typeof step === 'function' ? step(request) : step;
  };
}

export function once(behaviour: Behaviour): Behaviour {
  return script(behaviour);
}

export function isCompaction({ system }: GeminiRequest) {
  return system.startsWith('You write the notes');
}
