// What a group of errors is called on a card and in a list.
import { clip } from '../../../core/base/text.ts';
import {
  culpritOf,
  headlineOf,
  showFrame,
  summaryOf,
  unwrapped,
  type Exception,
} from './exceptions.ts';
import { BLANK } from './shape.ts';

const LONGEST_TITLE = 200;
const LONGEST_HEADLINE = 120;

/** The exception, and then the app's own frame, as in `KeyError: 'price' · total (cart.py:3)`. */
export function titleOfException(thrown: Exception): string {
  const exception = unwrapped(thrown);
  const culprit = culpritOf(exception);
  if (!culprit) return clip(summaryOf(exception), LONGEST_TITLE);
  return `${clip(headlineOf(exception), LONGEST_HEADLINE)} · ${showFrame(culprit)}`;
}

/** A template with an ellipsis for each value, or the message itself if too few words would be left. */
export function titleOfWording(template: string, message: string): string {
  const blanks = template.split(BLANK).length - 1;
  const words = template.match(/\p{L}{2,}/gu)?.length ?? 0;
  const text = words > blanks || blanks === 0 ? template : message;
  return clip(text.replace(/^<\*>:? (?=[A-Z])/, '').replaceAll(BLANK, '…'), LONGEST_TITLE);
}
