import { Unavailable, type Suite } from '../suite.ts';

export async function run(suite: Suite): Promise<void> {
  await suite.check('has checks', () => {
    throw new Unavailable('This suite has no checks yet.', 'Write them.');
  });
}
