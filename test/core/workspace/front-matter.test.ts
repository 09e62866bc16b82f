import { describe, expect, it } from 'vitest';
import { readFrontMatter } from '../../../habitat/core/workspace/front-matter.ts';

const KINDS = {
  role: 'text',
  instructions: 'lines',
  description: 'prose',
  maxSteps: 'word',
  secrets: 'words',
};
const read = (head) => readFrontMatter(`---\n${head}\n---\nBody`, 'A.md', KINDS);

describe('a sentence in front matter', () => {
  it.each([
    'Never touch PR #12 or the prod database',
    'Never touch PR # 12',
    'Post in #ops, and write C#',
    '#ops is our channel',
    'Begin a heading with `# ` or " # "',
    '*Never* deploy on Fridays',
    '**Always** ask',
    '@bob owns the API',
    '`npm test` comes first',
    '"Done" means "deployed"',
    "'Tis the season: be merry",
    '!important things first',
    '&c. is not a word',
    '[urgent] comes first',
    '[a] or [b]',
    '{name} is a placeholder',
    '% is fine, and so is a\ttab',
    '> 5 errors is an outage',
    '? is a question',
    'Tone: dry: very',
    'Ends with a colon:',
    'no',
    '1.10',
    '0123',
    '2031-05-04',
  ])('is read as typed: %s', async (text) => {
    const { fields, remarks } = await read(
      `role: ${text}\ndescription: ${text}\ninstructions:\n  - ${text}\n  - Last`,
    );

    expect(fields).toEqual({ role: text, description: text, instructions: [text, 'Last'] });
    expect(remarks).toEqual([]);
  });

  it.each([
    ['"a # b\\tc" # why', 'a # b\tc'],
    ["'It''s so'", "It's so"],
    ["'Don't'", "Don't"],
    ['"C:\\work"', 'C:\\work'],
    ['“a valet”', 'a valet'],
    ['>-\n  one # two\n  three', 'one # two three'],
    ['|\n\tone\n\t---\n\ttwo', 'one\n---\ntwo'],
    ['See PR\n  #12 first', 'See PR #12 first'],
    ['\n  "on the\n  next line"', 'on the next line'],
  ])('may be quoted, or span lines: %j', async (value, role) => {
    expect((await read(`role: ${value}`)).fields).toEqual({ role });
  });
});

describe('a list in front matter', () => {
  it.each([
    '\n- One #1\n- Two, too',
    '\n\t- One #1\n\t- Two, too',
    '\n  * One #1\n  * Two, too',
    '\n  - One\n    #1\n\n  - "Two, too"',
    '\n  One #1\n  Two, too',
    ' |\n  - One #1\n  - Two, too',
    ' [One #1, "Two, too"] # why',
    ' [\n  "One #1", # why\n  "Two, too"\n]',
    ' #mine\n  # - Off\n  - One #1  # why\n# - Off\n  #- Off\n  - >\n    Two,\n    too',
  ])('is read from %j', async (value) => {
    const { fields, remarks } = await read(`instructions:${value}`);

    expect([fields.instructions, remarks]).toEqual([['One #1', 'Two, too'], []]);
  });

  it.each(['[A, B]', 'A, B', '\n  - A #first\n  - B'])(
    'of names is read from %j',
    async (value) => {
      expect((await read(`secrets: ${value}`)).fields.secrets).toEqual(['A', 'B']);
    },
  );
});

describe('front matter', () => {
  it('keeps comments out, and names one that could be part of a sentence', async () => {
    const { fields, remarks } = await read(
      '# Mine\nrole: valet   # for now\nmaxSteps: 7 #few\ninstructions:\n- Use # for headings',
    );

    expect(fields).toEqual({ role: 'valet', maxSteps: '7', instructions: ['Use'] });
    expect(remarks).toEqual([
      expect.stringContaining('line 6: "# for headings" is read as a comment'),
    ]);
  });

  it.each([
    'Role: valet\nmax_steps: 7',
    'ROLE:\tvalet\nMax Steps : 7',
    '  role:valet\n  "max-steps": "7"',
    '{"role": "valet",\n "maxSteps": 7}',
  ])('takes its keys as %j', async (head) => {
    expect((await read(head)).fields).toEqual({ role: 'valet', maxSteps: '7' });
  });

  it('names keys that it does not know, and a second spelling', async () => {
    const found = await read('Role: a\nrole: b\ninstruction: c\nmetadata:\n  role: *d\n_role: e');

    expect(found).toMatchObject({
      fields: { role: 'b' },
      unknown: [
        { typed: 'instruction', line: 4, meant: 'instructions' },
        { typed: 'metadata', line: 5, meant: undefined },
      ],
      remarks: [expect.stringContaining('line 2: "Role" is ignored')],
    });
  });

  it.each(['---\nrole: valet\nBody', 'role: valet\n---\nBody'])(
    'says so when a line of dashes is missing: %j',
    async (text) => {
      const { body, remarks } = await readFrontMatter(text, 'A.md', KINDS);

      expect([body, remarks]).toEqual([
        text,
        [expect.stringContaining('between two lines of ---')],
      ]);
    },
  );

  it('refuses a line that belongs to no key', async () => {
    await expect(read('role: valet\nand cook')).rejects.toThrow(
      'A.md, line 3: expected "name: value"',
    );
  });
});
