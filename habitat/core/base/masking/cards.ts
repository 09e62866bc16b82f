// Card numbers. One number in ten passes their check, so what stands around it has to agree.
import { spanOf, textBefore, type Span } from './spans.ts';

const NUMBER = /\b[2-6]\d{3}(?:\d{11,12}|([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5}))\b/dg;
/** Visa, Mastercard, American Express, JCB, Discover and UnionPay. */
const ISSUED = /^(?:(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13})$/;

const CARD_LABEL = /(?:card|\bcc|\bpan|visa|amex|\bnumber)(?![\w-]{0,9}id\b)[^\n\d]{0,20}$/i;
/** Any other label, or a sign that the number is part of a path, a name or a longer number. */
const OTHER_LABEL =
  /(?:\w[\\"']{0,3} ?(?:=>|=) ?[\\"'[]{0,4}|["'] ?: ?[\\"'[]{0,4}|(?:id|order|trace|span|ref|invoice|request|session|job|user|no)s?\W{1,3}|[#/._-]|\d[ ,:])$/i;
const GOES_ON = /^[./-]\w|^ \d{4}\b/;

export function findCards(text: string): Span[] {
  return [...text.matchAll(NUMBER)].flatMap((match) => {
    const digits = match[0].replace(/\D/g, '');
    if (!ISSUED.test(digits) || !passesLuhn(digits)) return [];

    const span = spanOf(match);
    const before = textBefore(text, span.start, 40);
    if (/\d\.$/.test(before)) return [];
    if (CARD_LABEL.test(before)) return span;

    const isGrouped = match[1] !== undefined;
    const isOther = isGrouped ? /(?:id|order)\W{1,4}$|-$/i.test(before) : OTHER_LABEL.test(before);
    return isOther || GOES_ON.test(text.slice(span.end, span.end + 6)) ? [] : span;
  });
}

function passesLuhn(digits: string): boolean {
  const sum = Array.from(digits, Number)
    .reverse()
    .map((digit, index) => (index % 2 === 0 ? digit : digit * 2))
    .reduce((total, value) => total + (value > 9 ? value - 9 : value), 0);
  return sum % 10 === 0;
}
