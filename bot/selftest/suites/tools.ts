import { createShop } from '../fixture.ts';
import type { Suite } from '../suite.ts';
import { checkExtensions } from './tools/extensions.ts';
import { checkHistory } from './tools/history.ts';
import { checkProjects } from './tools/projects.ts';
import { checkTrust } from './tools/trust.ts';
import { checkWeb } from './tools/web.ts';

export async function run(suite: Suite): Promise<void> {
  const shop = createShop(suite.folder);
  await checkProjects(suite, shop);
  await checkWeb(suite);
  await checkHistory(suite, shop);
  await checkExtensions(suite);
  await checkTrust(suite, shop);
}
