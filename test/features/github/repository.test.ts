import { expect, it } from 'vitest';
import { repositoryOf } from '../../../habitat/features/github/repository.ts';

const GITHUB = 'https://api.github.com';
const ENTERPRISE = 'https://git.example.com/api/v3';

it.each([
  ['https://github.com/acme/shop.js', GITHUB],
  ['https://me:token@GitHub.com/acme/shop.js.git/', GITHUB],
  ['git@github.com:acme/shop.js.git', GITHUB],
  ['ssh://git@ssh.github.com:443/acme/shop.js.git', GITHUB],
  ['git@git.example.com:acme/shop.js.git', ENTERPRISE],
])('finds the repository in %s', (remote, api) => {
  expect(repositoryOf(remote, api)).toEqual({ owner: 'acme', repo: 'shop.js' });
});

it.each([
  ['https://gitlab.com/acme/shop', GITHUB],
  ['https://github.com.example.com/acme/shop', GITHUB],
  ['/srv/github.com/acme/shop', GITHUB],
  ['https://github.com/acme/shop', ENTERPRISE],
])('does not take %s for a repository of %s', (remote, api) => {
  expect(repositoryOf(remote, api)).toBeUndefined();
});
