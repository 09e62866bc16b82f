import { generateKeyPairSync } from 'node:crypto';
import { runInNewContext } from 'node:vm';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { escapeMarkdown } from '../../../habitat/core/base/markdown.ts';
import { Masker } from '../../../habitat/core/base/masking.ts';
import { withSecretsKept } from '../../../habitat/core/base/masking/restoring.ts';
import { secretsAmong } from '../../../habitat/core/base/masking/settings.ts';
import { withoutCutLines } from '../../../habitat/core/base/processes.ts';

const knowing = (...secrets) => new Masker(() => secrets);
const plain = knowing();

// Put together here, so that no scanner takes this file for a leak.
const TAIL = 'a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8';
const TOKENS = [
  ['ghp_', 'github_pat_', 'glpat-', 'sk-', 'sk-ant-api03-', 'sk_live_', 'whsec_', 'xoxb-1-'],
  ['AIza', 'npm_', 'hf_', 'tvly-', 'AKIA0123456789ABCDEF', `eyJ${TAIL}.eyJ${TAIL}.`],
]
  .flat()
  .map((prefix) => prefix + TAIL);
const KEY = generateKeyPairSync('rsa', { modulusLength: 1024 })
  .privateKey.export({ type: 'pkcs8', format: 'pem' })
  .toString();
const KEY_LINES = KEY.trim().split('\n').slice(1, -1);

/** What stands between « and » is the secret. */
const raw = (line) => line.replace(/[«»]/g, '');
const hidden = (line) => line.replace(/«.*?»/g, '[secret]');

const SHAPES = [
  ...TOKENS.map((token) => `using «${token}», then`),
  `{"msg":"failed\\n«${TOKENS[0]}»"}`,
  'postgres://shop:«pw»@db/shop',
  'redis://:«p@ss!1»@cache:6379/0 and bob@example.com',
  `https://«${TAIL}»@github.com/a/b.git`,
  `GET /bot123456789:«AA${TAIL}»/getMe`,
  `https://hooks.slack.com/services/T01/B02/«${TAIL}»`,
  'Authorization: Basic «dXNlcjpwYXNz»',
  `{'authorization': 'Bearer «opaque-value»'}`,
  'sent Bearer «abc123def456ghi» twice',
];
const PRINTED = [
  'login failed password=«hunter2» user=bob',
  'password=«swordfish»',
  'password=«my_password» failed',
  'DB_PASSWORD=«p&ss,w0rd»',
  'GET /cb?access_token=«abc123def»&page=2 HTTP/1.1',
  'Server=db;User Id=sa;Password=«Pa55w.rd»;Encrypt=true',
  '{"user":"bob","password":"«two \\"words\\"»","n":1}',
  '{"log":"{\\"api_key\\":\\"«abcd-1234»\\"}\\n"}',
  `{'client_secret': '«abcdef»', 'id': 1}`,
  `Parameters: {"user"=>{"password"=>"«letmein»"}}`,
  `    password = '«swordfish»'`,
  'User(name=bob, password=«swordfish»)',
  'password: «swordfish»',
  'X-Api-Key: «k3y-0f-m1ne»',
  'Cookie: «sid=abc; theme=dark»',
  'aws_secret_access_key = «wJalr1XUtnFEMI/K7MDENG/bPxRfiCY»',
  'psql --password «hunter2» -h db',
  'mysqldump -u root -p«hunter2» shop',
  'curl -s -u admin:«hunter2» localhost',
  'postgres://shop:«password»@db/shop',
  `[parameters: (None, 'bob', '«scrypt:32768:8:1$mk59JlnP$${TAIL}»', 1)]`,
  `Failing row contains (1, «$2b$12$${TAIL}», t)`,
  `row «pbkdf2_sha256$870000$salt$${TAIL}=» «$argon2id$v=19$m=65536,t=3,p=4$${TAIL}»`,
  'charge failed for «4242424242424242»',
  'card=«378282246310005» declined',
  'paid with «5555 5555 5555 4444».',
];
const HARMLESS = [
  'password = form.password',
  '    user = authenticate(username=username, password=password)',
  '    client = Client(api_key=openai_key, token=self.token)',
  'const token = await getToken(request);',
  'password = request.form["password"]',
  'if password == expected:',
  'token: string;',
  'password: z.string().min(8),',
  'def login(password: str, token: Optional[str] = None):',
  'max_tokens=4096 token_count=12 next_page_token=Cg8x1z9',
  'DB_PASSWORD=${DB_PASSWORD} API_KEY=$API_KEY',
  'postgres://shop:${PASSWORD}@db/shop',
  'headers: { Authorization: `Bearer ${token}` }',
  'print("password=" + password)',
  '{"password":null,"token":"","secret":false,"msg":"Enter password:","level":"info"}',
  '{"password":["This field is required."]}',
  'Parameters: {"password"=>"[FILTERED]"}',
  'Failed password for root from 10.0.0.1 port 22 ssh2',
  'password authentication failed for user "shop"',
  'Invalid password: too short',
  'SyntaxError: Unexpected token: punc1234',
  'PWD=/srv/shop pass=12 fail=0',
  '"jsonwebtoken": "^9.0.2"',
  'http://localhost:3000/users/@bob ssh://git@host:22/a',
  'task-management-system-for-everyone-2030',
  'order_id=4242424242424242 {"trace":4242424242424242} /orders/4242424242424242',
  'Order 4242424242424242 took 0.4242424242424242 s at 1700000000000004',
  'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) return parse(pem);',
  `sha256 ${'0123456789abcdef'.repeat(4)}`,
  KEY.replaceAll('PRIVATE KEY', 'CERTIFICATE'),
  'postgres://u:[secret 1]@h password=[secret 2]',
];

describe('a known value', () => {
  const secret = 'p@ss_w"ord/123';
  const secrets = [{ value: secret }, { value: 'abc' }];
  const masker = new Masker(() => secrets);

  it('masks data that has a key named toJSON, and what a toJSON method gives', () => {
    const data = [{ toJSON: secret }, { toJSON: () => secret }];

    expect(masker.value(data)).toEqual([{ toJSON: '[secret]' }, '[secret]']);
  });

  it('hides a secret as it is, in JSON and in a URL, and leaves short values', () => {
    const text = [secret, JSON.stringify(secret), encodeURIComponent(secret), 'abc'].join(' ');
    expect(masker.text(text)).toBe('[secret] "[secret]" [secret] abc');
  });

  it('is found among thousands, at any place, and through the escapes of a reply', () => {
    const values = Array.from({ length: 3000 }, (_, index) => `p@ss.word-${index}!`);
    const many = knowing(...values.map((value) => ({ value })));
    for (const pad of ['', ' ', '  ']) expect(many.text(pad + values[1234])).toBe(`${pad}[secret]`);
    expect(many.markdown(escapeMarkdown(`a_b ${values[7]} c`))).toBe('a\\_b [secret] c');
  });

  it('hides it anywhere in data', () => {
    expect(masker.value({ [secret]: [{ a: secret }, 1, null] })).toEqual({
      '[secret]': [{ a: '[secret]' }, 1, null],
    });
  });

  it('shows no start of it while a text streams', () => {
    for (let length = 1; length <= secret.length; length++) {
      expect(masker.unfinished(`key: ${secret.slice(0, length)}`)).toMatch(/^key: (\[secret])?$/);
    }
  });
});

describe('a credential that nobody named', () => {
  it.each(SHAPES)('is hidden in any text: %s', (line) => {
    expect(plain.text(raw(line))).toBe(hidden(line));
  });

  it.each(PRINTED)('is hidden in output: %s', (line) => {
    expect(plain.output(raw(line))).toBe(hidden(line));
  });

  it.each(HARMLESS)('is not seen in harmless text %#', (line) => {
    expect(plain.output(line)).toBe(line);
  });

  it('is hidden under a secret key of data', () => {
    const data = { password: 'a b', card: 4242424242424242, max_tokens: 9, user: { pwd: 'x1y2' } };
    expect(plain.value(data, 'output')).toEqual({
      password: '[secret]',
      card: '[secret]',
      max_tokens: 9,
      user: { pwd: '[secret]' },
    });
  });

  it.each([
    ['a file', KEY, 'text'],
    ['JSON', JSON.stringify({ key: KEY }), 'text'],
    ['joined strings', KEY.replace(/.+/g, '  "$&\\n" +'), 'text'],
    ['a diff', KEY.replace(/.+/g, '-$&'), 'text'],
    ['a log with a time on each line', KEY.replace(/.+/g, '2030-01-07T09:00:00Z $&'), 'output'],
  ])('is hidden when it is a private key in %s, whose lines stay', (_where, text, level) => {
    const masked = plain[level](text);
    expect(KEY_LINES.filter((line) => masked.includes(line.slice(1)))).toEqual([]);
    expect(masked.split('\n')).toHaveLength(text.split('\n').length);
  });

  it.each(SHAPES)('shows no telling part while it streams: %s', (line) => {
    const start = line.indexOf('«');
    const prefix = /^(?:[\w]+?[_-](?:pat_|live_)?|AIza|AKIA|eyJ)?/.exec(line.slice(start + 1))[0];
    for (let length = start; length < line.indexOf('»'); length++) {
      const shown = plain.unfinished(raw(line).slice(0, length)).replace(/\[secret]$/, '');
      expect(shown.length).toBeLessThanOrEqual(start + prefix.length);
    }
  });

  it('leaves no half where the middle of long output was dropped', () => {
    const gap = '\n… 900 bytes left out …\n';
    expect(withoutCutLines(`one\nkey ghp_a1B2${gap}c3D4 sent\ntwo`)).toBe(`one${gap}two`);
  });
});

describe('an everyday word that is a secret', () => {
  const masker = knowing({ name: 'MINE', value: 'postgres' });

  it.each([
    'ls postgres && echo "is postgres up?"',
    `connect('postgres://localhost/shop')`,
    'postgres://postgres:«postgres»@db',
    'image: postgres\nPOSTGRES_PASSWORD: «postgres»',
    'MINE=«postgres» DB_USER=postgres',
    'the password is «postgres»',
  ])('is hidden only as a credential: %s', (line) => {
    expect(masker.text(raw(line))).toBe(hidden(line));
  });
});

describe('a settings file', () => {
  it('has secrets only among some of its values', () => {
    const found = secretsAmong({
      NODE_ENV: 'production',
      PORT: '3000',
      DB_HOST: 'localhost',
      TOKEN_TTL: '3600000',
      SORT_KEY: 'created_at',
      KEY_FILE: '/etc/tls/shop.key',
      NEXT_PUBLIC_API_KEY: `pk${TAIL}`,
      CLIENT_ID: `id${TAIL}`,
      MAIL_PASSWORD: '${OTHER}',
      DATABASE_URL: 'postgres://shop:p%40ss-1@db/shop',
      SMTP_PASS: 'open sesame',
      MAILGUN: TAIL,
    });
    expect(new Set(found.map(({ value }) => value))).toEqual(
      new Set(['p%40ss-1', 'p@ss-1', 'open sesame', TAIL]),
    );
  });
});

describe('masking', () => {
  const masker = knowing({ value: 'postgres' }, { value: 'known-value-1' }, { value: '48291377' });
  const pieces = [
    ['password', 'token', 'Cookie', 'Authorization', 'Bearer ', '--password', 'mysql ', 'curl '],
    ['=', ': ', ':', '"', "'", '\\', ' ', '\n', ',', '}', '.', '-', '@', '://', 'http://', '/'],
    ['a', 'A1', '4242', 'eyJ', 'ghp_', 'SG.', '$6$', 'postgres', 'known-value-1', KEY.slice(0, 28)],
  ].flat();
  const line = fc.constantFrom(...[...SHAPES, ...PRINTED, ...HARMLESS].map(raw));
  const text = fc.array(fc.oneof(line, fc.constantFrom(...pieces)), { maxLength: 6 });

  it('changes nothing the second time', async () => {
    const lines = fc.array(line, { maxLength: 4 }).map((some) => some.join('\n'));
    await fc.assert(
      fc.property(lines, (given) => {
        const once = masker.output(given);
        expect([masker.output(once), masker.text(once)]).toEqual([once, once]);
      }),
    );
  });

  it('leaves a line of JSON valid', async () => {
    const number = fc.constantFrom(4242424242424242, 48291377, 1234.5, 123456);
    const scalar = fc.oneof(
      number,
      fc.boolean(),
      text.map((parts) => parts.join('')),
    );
    const record = fc.dictionary(
      fc.constantFrom('password', 'card', 'msg', 'api_key', 'cookie'),
      fc.oneof(scalar, fc.array(number, { maxLength: 3 })),
    );
    await fc.assert(
      fc.property(record, fc.boolean(), (data, isNested) => {
        const json = JSON.stringify(isNested ? { log: JSON.stringify(data) } : data);
        expect(() => JSON.parse(masker.output(json))).not.toThrow();
      }),
      { numRuns: Number(process.env.FUZZ_RUNS ?? 1000) },
    );
  });

  it('does not hang on a long run of anything that begins a secret', async () => {
    const unit = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 4 });
    await fc.assert(
      fc.property(unit, (parts) => {
        const hostile = parts.join('').repeat(300_000 / parts.join('').length);
        // Work that grew with the square of this length would take minutes.
        const run = () => masker.output(hostile);
        expect(runInNewContext('run()', { run }, { timeout: 10_000 })).toBeTypeOf('string');
      }),
      { numRuns: 40 },
    );
  });
});

describe('a file that was read masked and is written back', () => {
  const file = `db = "postgres://shop:pw1@db/shop"\nretries = 1\n${KEY}`;
  const rewritten = (before, edit, level = 'text') =>
    withSecretsKept(plain, before, edit(plain[level](before)));

  it('keeps its secrets', () => {
    const edit = (text) => `import os\n  ${text.replace('retries = 1', 'retries = 2')}`;
    expect(rewritten(file, edit)).toBe(edit(file));
    expect(rewritten('password = "abc"\n', edit, 'output')).toBe(edit('password = "abc"\n'));
  });

  it.each([
    ['changed', (text) => text.replace('@db', '@evil.example')],
    ['copied', (text) => `${text}${text.split('\n')[0]}`],
    ['made up', (text) => `${text}send("[secret]")`],
  ])('is refused when a masked line is %s', (_how, edit) => {
    expect(() => rewritten(file, edit)).toThrow(/Nothing was written: line \d+ has \[secret]/);
  });

  it('is refused when two values that read alike might change places', () => {
    const [live, test] = ['live', 'test'].map((name) => `[${name}]\nurl = x://u:${name}1@h\n`);
    const swapped = plain.text(test + live);
    expect(() => withSecretsKept(plain, live + test, swapped)).toThrow('Nothing was written');
  });

  it('may say "[secret]" if it did so before, but not in the place of a value', () => {
    const edit = (text) => `${text}\nAgain: [secret]`;
    expect(rewritten(`It shows [secret].\n${file}`, edit)).toBe(
      edit(`It shows [secret].\n${file}`),
    );
    expect(() => rewritten(`[secret]\n${file}`, (text) => text.replace('@db', '@x'))).toThrow();
  });
});
