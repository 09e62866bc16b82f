import { expect, it } from 'vitest';
import { onlySwallows, showsErrorOf } from '../../../../habitat/features/fixes/judge/incident.ts';

it.each([
  ["KeyError: 'coupon'", "E   KeyError: 'coupon'", true],
  ["KeyError: 'coupon'", "E   KeyError: 'price'", false],
  ['ValueError: order 4711 has no items', 'ValueError: order 1 has no items', true],
  [
    '{"err":"TypeError: price is not a function\\n    at total","id":7}',
    'price is not a function',
    true,
  ],
  [
    'panic: runtime error: index out of range [3] with length 3',
    'panic: runtime error: index out of range [0] with length 0 [recovered]',
    true,
  ],
  ['ZeroDivisionError: division by zero', 'AssertionError: 500 != 200', false],
  ['GET /cart answered 500', 'AssertionError: 500 != 200', undefined],
])('the error of %s is in %s: %s', (sample, failure, expected) => {
  expect(showsErrorOf({ title: '', sample }, failure)).toBe(expected);
});

it.each([
  ['pay(order)', 'try:\n    pay(order)\nexcept Exception:\n    pass', true],
  ['pay(order);', 'pay(order).catch(() => {});', true],
  ['', 'defer func() { recover() }()', true],
  ['logger.error(problem)', 'logger.debug(problem)', true],
  [
    'pay(order)',
    'try:\n    pay(order)\nexcept KeyError as error:\n    raise BadOrder() from error',
    false,
  ],
  ['order.coupon.amount', 'order.coupon?.amount ?? 0', false],
])('a change from %j to %j only swallows: %s', (removed, added, expected) => {
  expect(onlySwallows([{ path: 'app', isNew: false, added, removed }])).toBe(expected);
});
