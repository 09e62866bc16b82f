// What a provider's failure means, and how to put it to the owner.
import { SECOND } from '../base/clock.ts';
import { JeevesError, messageOf } from '../base/errors.ts';
import { inlineCode } from '../base/markdown.ts';
import type { Masker } from '../base/masking.ts';
import { clip } from '../base/text.ts';
import { providerOf, type ModelChoice } from './models.ts';

export type FaultKind =
  /** Too many requests for now. */
  | 'rate-limit'
  /** Nothing is left for today, or the credit has run out. */
  | 'quota'
  /** A 5xx or a broken connection. */
  | 'outage'
  | 'stalled'
  /** An answer that is empty, malformed or broken off. */
  | 'garbled'
  | 'blocked'
  | 'overflow'
  | 'bad-key'
  | 'no-such-model'
  /** The provider cannot take something in the request. */
  | 'rejected';

export class ModelFault extends JeevesError {
  readonly kind: FaultKind;
  /** How long the provider asked us to wait. */
  readonly retryMs: number | undefined;

  constructor(kind: FaultKind, choice: ModelChoice, detail: string, retryMs?: number) {
    super('MODEL_FAILED', explain(kind, choice, inlineCode(clip(detail, 300))));
    this.kind = kind;
    this.retryMs = retryMs;
  }
}

interface ProviderError {
  name?: string;
  statusCode?: number;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
  data?: unknown;
}

const OVERFLOW =
  /exceeds the maximum number of tokens|context[ _](length|size|window)|prompt is too long|too many tokens/i;
const SPENT = /PerDay|insufficient_quota|credit balance/;
const UNSENDABLE = /Unsupported|InvalidPrompt|InvalidArgument|InvalidDataContent/;

export function toModelFault(error: unknown, choice: ModelChoice, masker: Masker): ModelFault {
  if (error instanceof ModelFault) return error;

  const details = (error ?? {}) as ProviderError;
  const { name = '', statusCode: status = 0, responseBody, responseHeaders, data } = details;
  // It is masked before it is cut short, or half of a secret would get through.
  const message = masker.text(messageOf(error));
  // Only the provider's own words are read. The SDK's errors also carry the request, chat and all.
  const said = data ?? (error instanceof Error ? '' : error);
  const body = `${message} ${responseBody ?? JSON.stringify(said)}`;
  const fault = (kind: FaultKind): ModelFault =>
    new ModelFault(kind, choice, message, retryDelay(body, responseHeaders));

  if (status === 402 || (status >= 400 && SPENT.test(body))) return fault('quota');
  if (status === 429) return fault('rate-limit');
  if (status === 413 || OVERFLOW.test(body)) return fault('overflow');
  if (status === 401 || status === 403 || body.includes('API_KEY_INVALID')) return fault('bad-key');
  if (status === 404) return fault('no-such-model');
  if (status === 400 || status === 422 || UNSENDABLE.test(name)) return fault('rejected');
  return fault('outage');
}

/** Gemini puts its delay in the body's RetryInfo, and the others in a header. */
function retryDelay(body: string, headers: Record<string, string> = {}): number | undefined {
  const seconds = /"retryDelay"\s*:\s*"([\d.]+)s"/.exec(body)?.[1] ?? headers['retry-after'];
  return Number(seconds) * SECOND || undefined;
}

function explain(kind: FaultKind, choice: ModelChoice, detail: string): string {
  const { label, keyVariable = 'its key', urlVariable } = providerOf(choice);

  switch (kind) {
    case 'rate-limit':
      return `${label} is still limiting how fast I may ask. Try again in a few minutes.`;
    case 'quota':
      return (
        `${label}'s daily quota or credit is used up. Try again when it renews, raise it, or ` +
        'choose another model with /model. Commands still work.'
      );
    case 'outage':
      return `${label} is not answering (${detail}). Try again later. Commands still work.`;
    case 'stalled':
      return `${label} went silent, and again when I retried. Try again later.`;
    case 'garbled':
      return `${label} gave no usable answer (${detail}), even when asked again. Try again, or in other words.`;
    case 'blocked':
      return (
        `${label} declined to answer (${detail}). I have set that message aside. ` +
        'Try other words or, if it keeps happening, /reset.'
      );
    case 'overflow':
      return `That is more than ${label} can read at once, even after compacting. Send less, or use /reset.`;
    case 'bad-key':
      return `${label} refused the key (${detail}). Check ${inlineCode(keyVariable)}.`;
    case 'no-such-model':
      return (
        `${label} has no model ${inlineCode(choice.model)}. Choose another with /model, ` +
        `or check ${inlineCode(urlVariable)}.`
      );
    case 'rejected':
      return (
        `${label} rejected the request (${detail}). I have set that message aside. ` +
        'If it happens again, use /reset.'
      );
  }
}
