import { expect, it } from 'vitest';
import { namesFor, parseAddress } from '../../../habitat/features/machines/address.ts';

it.each([
  ['deploy@vps', 'deploy@vps'],
  ['vps.', 'vps'],
  ['“deploy@vps”', 'deploy@vps'],
  ['\u200bdeploy@vps\u00a0shop', 'deploy@vps', undefined, 'shop'],
  ['ssh deploy@vps -p 2222', 'deploy@vps', 2222],
  ['Ssh –p2222 deploy@vps as shop', 'deploy@vps', 2222, 'shop'],
  ['deploy@vps —port 2222', 'deploy@vps', 2222],
  ['deploy@vps:2222', 'deploy@vps', 2222],
  ['ssh://deploy@vps:2222/', 'deploy@vps', 2222],
  ['root@2001:db8::22', 'root@2001:db8::22'],
  ['root@[2001:db8::1]:22', 'root@2001:db8::1', 22],
  ['ann@corp.example@vps', 'ann@corp.example@vps'],
  ['ssh', 'ssh'],
])('reads %j', (typed, ssh, port, name) => {
  expect(parseAddress(typed)).toEqual({ address: { ssh, port }, name });
});

it.each([
  ['-oProxyCommand=id', 'Only -p'],
  ['ssh -i key.pem deploy@vps', 'SSH config'],
  ['deploy@-vps', 'is no address'],
  ['deploy@$(id)', 'is no address'],
  ['deploy@vps;id', 'is no address'],
  ['deploy@vps:/srv/app', 'is no address'],
  ['deploy@vps:app', 'is no address'],
  ['https://vps', 'is no address'],
  ['deploy@', 'is no address'],
  ['deploy@vps:0', 'is no port'],
  ['deploy@vps -p many', 'is no port'],
  ['deploy@vps my shop', 'one word'],
  ['deploy:hunter2@vps', 'holds a password'],
  ['v'.repeat(401), 'at most 400'],
])('refuses %j', (typed, remedy) => {
  expect(() => parseAddress(typed)).toThrow(remedy);
});

it('names a machine by its host', () => {
  expect(namesFor({ ssh: 'deploy@Web.example.com', port: 22 })).toEqual([
    'web',
    'deploy-web',
    'deploy-web.example.com-22',
  ]);
  expect(namesFor({ ssh: 'root@203.0.113.5' })[0]).toBe('203.0.113.5');
  expect(namesFor({ ssh: '2001:db8::1' })[0]).toBe('2001-db8-1');
});
