import { generateKeyPairSync } from 'node:crypto';
import { expect, it } from 'vitest';
import { Masker } from '../../../habitat/core/base/masking.ts';
import { filesOf, maskPatch } from '../../../habitat/features/fixes/patch.ts';
import { addressesIn, publishable } from '../../../habitat/features/fixes/publishable.ts';
import { commitFiles, createRepository, git } from '../../support/git.ts';

const NO_SECRETS = [];
const masker = new Masker(() => NO_SECRETS);

function patchOf(before, after) {
  const folder = createRepository(before);
  commitFiles(folder, after);
  return git(folder, '-c', 'core.quotePath=false', 'diff', '--no-renames', 'HEAD^');
}

it('reads odd names, and content that looks like a patch', () => {
  const lookalike = '++ b/other\ndiff --git a/x b/x\n@@ -1 +1 @@';
  const patch = patchOf({ 'a b/ü.txt': 'old\n' }, { 'a b/ü.txt': 'new\n', 'q"/.env': lookalike });

  expect(filesOf(patch)).toMatchObject([
    { path: 'a b/ü.txt', isNew: false, added: 'new', removed: 'old' },
    { path: expect.stringMatching(/\/\.env$/), isNew: true, added: lookalike },
  ]);
});

it('shows that a private key was replaced, and shows neither key', () => {
  const [before, after] = [1, 2].map(() =>
    generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }),
  );
  const shown = masker.text(maskPatch(patchOf({ 'a.txt': before }, { 'a.txt': after }), masker));

  const [, removed, added] = /^-(\[secret \d\])\n\+(\[secret \d\])$/m.exec(shown);
  expect(removed).not.toBe(added);
  for (const key of [before, after]) expect(shown).not.toContain(key.split('\n')[1]);
});

it.each([
  ['to <ana.ruiz+shop@mail.example.co.uk>.', ['ana.ruiz+shop@mail.example.co.uk']],
  ['user=jörg@bücher.example', ['jörg@bücher.example']],
  ['git@host.example:acme/shop, lodash@4.17.21, logo@2x.png, @types/node', []],
])('finds the addresses in %s', (text, addresses) => {
  expect(addressesIn(text)).toEqual(addresses);
});

it('leaves words that were made publishable as they are, so that a commit stays the same', () => {
  const once = publishable(
    'token: ana@example.org, postgres://a:Xk29vLq81z@db.lan, [secret]',
    masker,
  );

  expect(once).not.toMatch(/ana|Xk29|secret/);
  expect(once).toContain('@db.lan');
  expect(publishable(once, masker)).toBe(once);
});
