import * as z from 'zod';
import { defineTool } from '../../core/agent/tool.ts';
import { MINUTE } from '../../core/base/clock.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature, JobHandler } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { once } from '../../core/base/once.ts';
import { Repeater } from '../../core/base/repeater.ts';
import { stateOf, titleOf } from './card.ts';
import type { FixCommands } from './commands.ts';
import { Transitions, type WorkOrder } from './transitions.ts';

type CommandName = Exclude<keyof FixCommands, 'startFromTool'>;

const COMMANDS: (Omit<Command, 'run'> & { name: CommandName })[] = [
  {
    name: 'fix',
    usage: 'project what',
    description: 'Fix something in a sandbox, with proof',
    effect: 'repeatable',
  },
  { name: 'tasks', usage: '[number]', description: 'List the fixes, or show one', effect: 'read' },
  {
    name: 'cancel',
    usage: 'number',
    description: 'Cancel a fix that is under way',
    effect: 'repeatable',
    hidden: true,
  },
  {
    name: 'revise',
    usage: 'number what',
    description: 'Revise a fix',
    effect: 'repeatable',
    hidden: true,
  },
  { name: 'diff', usage: 'number', description: "Show a fix's diff", effect: 'read', hidden: true },
  {
    name: 'discard',
    usage: 'number',
    description: 'Discard a fix',
    effect: 'repeatable',
    hidden: true,
  },
  {
    name: 'push',
    usage: 'number commit [+count]',
    description: 'Push a fix to its branch',
    effect: 'repeatable',
    hidden: true,
    ownerOnly: true,
  },
  {
    name: 'prove',
    usage: 'number commit',
    description: 'Run the tests on a fix',
    effect: 'repeatable',
    hidden: true,
    ownerOnly: true,
  },
];

/** Fixes with proof: numbered tasks that a model works on in the background, and the owner pushes. */
export function fixesFeature(services: Services): Feature {
  const transitions = new Transitions(services);
  const commands = once(async () => new (await import('./commands.ts')).FixCommands(services));
  const upkeep = once(async () => new (await import('./upkeep.ts')).Upkeep(services));

  // The task's card tells of a failure, so the job itself has nothing to add.
  const abandon: JobHandler['abandon'] = ({ payload }, why) => {
    transitions.abandon(payload as WorkOrder, why);
    return [];
  };

  const describe: JobHandler['describe'] = (payload) => {
    const task = transitions.tasks.get((payload as WorkOrder).id);
    return { title: `${titleOf(task)}: ${stateOf(task)}`, cancel: `/cancel ${task.id}` };
  };

  const repeater = new Repeater(services, 'Looking after fixes', async (signal) => {
    if (transitions.tasks.any()) await (await upkeep()).lookAfter(signal);
    return MINUTE;
  });

  const tools = [
    defineTool({
      name: 'agent_fix',
      description:
        'Start fixing a bug in the background. The user gets a card with test proof, diff and Push.',
      input: z.object({ agentId: z.string(), goal: z.string() }),
      audience: 'both',
      repeatable: true,
      run: async (input, call) => (await commands()).startFromTool(input, call),
    }),
  ];

  return {
    tools: () => tools,
    // Each only records a request, so none has to wait for the conversation's turn.
    commands: COMMANDS.map((command) => ({
      ...command,
      waitsInLine: false,
      run: async (context) => (await commands())[command.name](context),
    })),
    jobs: {
      fix: {
        run: async ({ payload, scope }) =>
          (await import('./work.ts')).workOnTask(services, payload as WorkOrder, scope),
        abandon,
        describe,
      },
      push: {
        run: async ({ payload, scope }) =>
          (await import('./push.ts')).pushTask(services, payload as WorkOrder, scope.signal),
        abandon,
        describe,
      },
    },
    start: () => repeater.start(MINUTE),
    stop: () => repeater.stop(),
  };
}
