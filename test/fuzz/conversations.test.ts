import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { OWNER_ID } from '../../bot/selftest/stand-ins/telegram.ts';
import { DAY, HOUR } from '../../habitat/core/base/clock.ts';
import { ALWAYS, AT_REST, check, query } from '../scenarios/framework/consistency.ts';
import {
  GUEST_ID,
  scenario as newScenario,
  type Scenario,
} from '../scenarios/framework/scenario.ts';
import { sequences } from './actions.ts';
import { AFTER_EACH_STEP, AT_THE_END } from './invariants.ts';
import { CHATS, Ledger, personIn } from './ledger.ts';
import { fuzzParameters } from './parameters.ts';
import { puppet } from './puppet.ts';

const parameters = fuzzParameters(40);

/** Ends all faults, and lets every approval expire. */
async function recover(scenario: Scenario) {
  scenario.telegram.clearFaults();
  scenario.killAfterWrites(Infinity);
  scenario.isDiskFull = false;
  await scenario.settle();
  if (!scenario.isRunning) await scenario.restart();
  await scenario.finishWork();

  const isParked = () => query(scenario, "SELECT 1 FROM inbox WHERE state = 'parked'").length > 0;
  for (let days = 0; days < 5 && isParked(); days++) {
    await scenario.jump(DAY + HOUR);
    await scenario.finishWork();
  }
}

async function play(steps: Iterable<fc.AsyncCommand<Ledger, Scenario>>) {
  const scenario = newScenario()
    .withProject('api', { 'app.log': '' }, { logPatterns: ['app.log'], watch: true })
    .withConfig({ compactAtTokens: 1000 })
    .withEnv({ TELEGRAM_ALLOWED_USERS: `${OWNER_ID}` })
    .build();
  const ledger = new Ledger();
  scenario.model(puppet());

  try {
    await scenario.restart();
    await scenario.say(`/allow ${GUEST_ID}`);
    await fc.asyncModelRun(() => ({ model: ledger, real: scenario }), steps);
    await recover(scenario);
    check({ ...ALWAYS, ...AT_REST }, scenario);
    check({ ...AFTER_EACH_STEP, ...AT_THE_END }, { scenario, ledger });
  } catch (error) {
    const screens = CHATS.map(
      (chat) => `${chat}:\n${personIn(scenario, chat).screen(100).slice(0, 3000)}`,
    );
    throw new Error(`${error.message}\n\n${screens.join('\n\n')}`, { cause: error });
  } finally {
    await scenario.dispose();
  }
}

it(
  `keeps its invariants through ${parameters.numRuns} sequences from seed ${parameters.seed}`,
  { timeout: DAY },
  async () => {
    expect.hasAssertions();
    await fc.assert(fc.asyncProperty(sequences, play), parameters);
  },
);
