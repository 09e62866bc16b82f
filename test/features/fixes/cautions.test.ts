import { expect, it } from 'vitest';
import { roleOf } from '../../../habitat/features/fixes/cautions.ts';

it.each([
  ['test/cart.js', 'changed', 'Test'],
  ['src/cart.test.ts', 'removed', 'Test'],
  ['cart_test.go', 'changed', 'Test'],
  ['app/test_cart.py', 'changed', 'Test'],
  ['src/CartTest.java', 'changed', 'Test'],
  ['test.js', 'changed', 'Test'],
  ['conftest.py', 'added', 'Test'],
  ['scripts/verify.sh', 'changed', 'Test'],
  ['web/package.json', 'changed', 'Manifest'],
  ['requirements-dev.txt', 'added', 'Manifest'],
  ['Makefile', 'removed', 'Manifest'],
  ['.github/workflows/ci.yml', 'added', 'CI workflow'],
  ['.gitlab-ci.yml', 'changed', 'CI workflow'],
  ['test/new.test.js', 'added', undefined],
  ['src/latest.js', 'changed', undefined],
  ['src/contest/inspect.js', 'changed', undefined],
])('%s, %s, counts as %s', (path, status, role) => {
  expect(roleOf({ path, status }, 'sh ./scripts/verify.sh')).toBe(role);
});
