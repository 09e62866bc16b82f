import { expect, it } from 'vitest';
import { hideCredentials, parseGitUrl, repositoryName } from '../../habitat/git/url.ts';
import { projectIdFor } from '../../habitat/core/workspace/project-id.ts';

it.each([
  ['https://Example.com/org/app.git', { host: 'example.com' }],
  ['git@example.com:org/app.git', { host: 'example.com', url: 'git@example.com:org/app.git' }],
  ['work:org/app', { host: 'work' }],
  [
    'ssh://git@example.com:2222/app',
    { host: 'example.com', url: 'ssh://git@example.com:2222/app' },
  ],
  ['http://[::1]:8080/app', { host: '[::1]' }],
  [' https://me:p%40ss@example.com/app ', { host: 'example.com', url: 'https://example.com/app' }],
  ['https://example.com@other.example/app', { host: 'other.example' }],
  ['file:///srv/my%20app', { localPath: '/srv/my app' }],
  ['./odd:name', { localPath: './odd:name' }],
  ['~/app', { localPath: '~/app' }],
])('understands %s', (url, expected) => {
  expect(parseGitUrl(url)).toMatchObject(expected);
});

it.each([
  '',
  '--upload-pack=x',
  'ext::sh -c x',
  'fd::3',
  'ftp://example.com/app',
  'ssh://-oProxyCommand=x/app',
  'ssh://-o@example.com/app',
  'git@-oProxyCommand=x:app',
  'git@example.com:-x',
  'https://other.example\\@example.com/app',
  'https://other.example#@example.com/app',
  'ssh://other.example%2F@example.com/app',
  'ssh://[other.example]@example.com/app',
  'ssh://example.com/@[other.example]/app',
  'https://example.com/a\nb',
  'file://elsewhere/app',
])('refuses %j', (url) => {
  expect(() => parseGitUrl(url)).toThrow(/is not a git URL/);
});

it('hides the credentials of every URL in a text', () => {
  expect(hideCredentials("'https://token@a.example/x' ssh://git:p@ss@b.example/y@1")).toBe(
    "'https://a.example/x' ssh://git@b.example/y@1",
  );
});

it('names a clone as git would', () => {
  const urls = ['https://a.example/org/App.git/', 'git@a.example:App', '/srv/App/.git'];
  expect(urls.map(repositoryName)).toEqual(['App', 'App', 'App']);
});

it('makes an id from any name that has a letter or a digit', () => {
  const ids = ['Hello World', ' My App (v2)! ', 'Café', '../x'].map((name) => projectIdFor(name));
  expect(ids).toEqual(['hello-world', 'my-app-v2', 'café', 'x']);
  expect(() => projectIdFor('!!!')).toThrow(/cannot serve as an id/);
});
