// The commands behind a deploy and its buttons. Each only records a request, and all are the owner's.
import { mayRead } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { codeBlock } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import {
  leadingNumber,
  type Answer,
  type Command,
  type CommandContext,
} from '../../core/conversation/command.ts';
import { shortCommit } from '../../git/checkout.ts';
import { shippable } from '../fixes/index.ts';
import { cardOf } from './card.ts';
import { offerRollbacks } from './choices.ts';
import { conditionOf } from './condition.ts';
import type { DeployContext } from './context.ts';
import { isLive, isShipment, type Basics, type Deploy } from './deploy.ts';
import { countsOf, incidentLines } from './figures.ts';
import { planMove } from './plan.ts';
import { beginRollback } from './rollback.ts';
import { conclude } from './soak.ts';
import { waysOf } from './ways.ts';

const TYPED = { effect: 'repeatable', waitsInLine: false, ownerOnly: true } as const;
const TAPPED = { ...TYPED, hidden: true };
const COMMIT = /^[\da-f]{7,64}$/i;

export function deployCommands(context: DeployContext): Command[] {
  return [
    {
      ...TYPED,
      name: 'ship',
      usage: 'number',
      description: 'Put a fix live, and watch it',
      run: (command) => ship(context, command),
    },
    {
      ...TYPED,
      name: 'deploy',
      usage: 'project',
      description: "Put the remote's new commits live",
      run: (command) =>
        request(context, command, { kind: 'remote', projectId: command.project().project.id }),
    },
    {
      ...TYPED,
      name: 'rollback',
      usage: 'project [commit] [from]',
      description: 'Go back to an earlier deploy',
      run: (command) => rollback(context, command),
    },
    {
      ...TAPPED,
      name: 'shipnow',
      usage: 'number commit',
      description: 'Carry out a deploy',
      run: (command) => shipNow(context, command),
    },
    {
      ...TAPPED,
      name: 'keep',
      usage: 'number',
      description: 'Keep a deploy',
      run: (command) => keepIt(context, command),
    },
    {
      ...TAPPED,
      name: 'mend',
      usage: 'number',
      description: 'Revise a fix that was rolled back',
      run: (command) => mend(context, command),
    },
    {
      ...TAPPED,
      name: 'deployed',
      usage: 'number',
      description: 'Show a deploy',
      run(command) {
        const { deploy } = deployIn(context, command);
        const card = cardOf(context, deploy, context.clock.now());
        context.conversations.post(deploy.conversation ?? command.conversation, {
          ...card,
          postsAnew: true,
        });
        return unlessInSight(deploy, command);
      },
    },
  ];
}

function ship(context: DeployContext, command: CommandContext): Promise<Answer> {
  const task = shippable(context.transitions.tasks.get(leadingNumber(command.args, '/tasks').id));
  const { id, projectId, incidentId, change } = task;
  // The card holds the fix's words, which a group may not be allowed to read.
  const conversation = mayRead(command.scope, task.conversation)
    ? command.conversation
    : task.conversation;
  return request(context, command, {
    kind: 'fix',
    projectId,
    conversation,
    fix: { id, commit: change.commit, incidentId },
  });
}

async function request(
  context: DeployContext,
  command: CommandContext,
  about: Pick<Basics, 'kind' | 'projectId' | 'fix' | 'conversation'>,
): Promise<Answer> {
  const { database, deploys, projects } = context;
  const key = command.scope.turnId;
  await waysOf(context, projects.get(about.projectId));

  return database.transaction(() => {
    if (deploys.begunBy(key)) return undefined;
    deploys.refuseIfBusy(about.projectId);
    for (const older of deploys.waiting(about.projectId)) {
      if (older.fix?.id === about.fix?.id)
        stop(context, older, 'A newer card has taken its place.');
    }
    const deploy = deploys.add({
      conversation: command.conversation,
      ...about,
      key,
      state: 'preparing',
    });
    deploys.save(deploy);
    deploys.carryOn(deploy);
    return unlessInSight(deploy, command);
  });
}

function shipNow(context: DeployContext, command: CommandContext): Answer {
  const { database, deploys } = context;
  return database.transaction(() => {
    const { deploy, rest } = deployIn(context, command);
    if (deploy.state !== 'offered') {
      const isRepeat = command.scope.resumed || deploy.state === 'going';
      if (isRepeat) return undefined;
      const card = cardOf(context, deploy, context.clock.now());
      return unlessInSight(deploy, command) ?? { ...card, card: undefined };
    }
    if (rest.toLowerCase() === 'no') return stop(context, deploy, 'You said not now.');
    if (!COMMIT.test(rest) || !deploy.plan.to.startsWith(rest.toLowerCase())) {
      const message = `That deploy is of commit ${shortCommit(deploy.plan.to)} now. Use its latest card.`;
      throw new JeevesError('STALE_COMMIT', message, {
        buttons: [{ label: 'Show it', command: `/deployed ${deploy.id}` }],
      });
    }

    deploys.refuseIfBusy(deploy.projectId);
    deploys.save({ ...deploy, state: 'going', notes: undefined });
    deploys.carryOn(deploy);
    return unlessInSight(deploy, command);
  });
}

async function rollback(context: DeployContext, command: CommandContext): Promise<Answer> {
  const { checkouts, database, deploys } = context;
  const { project, rest } = command.project();
  const { conversation, scope, signal } = command;
  if (!rest) return offerRollbacks(context, project, signal);
  if (deploys.begunBy(scope.turnId)) return undefined;

  const [wanted = '', shown] = rest.toLowerCase().split(' ');
  const ways = await waysOf(context, project);
  const checkout = await checkouts.of(project, signal);
  const head = await checkout.head();
  const to = COMMIT.test(wanted) ? await checkout.resolve(wanted) : undefined;
  const refuse = (message: string): JeevesError =>
    new JeevesError('STALE_COMMIT', `${message} Nothing was changed.`, {
      buttons: [{ label: 'Choose a deploy', command: `/rollback ${project.id}` }],
    });
  if (shown && !head.commit.startsWith(shown))
    throw refuse(`The checkout has moved to ${shortCommit(head.commit)} since.`);
  if (!to || to === head.commit || !(await checkout.follows(head.commit, to))) {
    throw refuse(`That is no earlier commit of the live checkout of ${project.id}.`);
  }

  const plan = { ...(await planMove(context, project, checkout, head, to)), ways };
  database.transaction(() => {
    const live = deploys.history(project.id).find((one) => one.plan.to === head.commit);
    // To end a soak this way is what its button is for.
    if (live?.state === 'soaking') deploys.save({ ...live, state: 'doubtful' });
    deploys.refuseIfBusy(project.id);
    beginRollback(context, live ?? { projectId: project.id }, plan, {
      key: scope.turnId,
      conversation,
    });
  });
  return undefined;
}

async function keepIt(context: DeployContext, command: CommandContext): Promise<Answer> {
  const { deploy } = deployIn(context, command);
  const isOpen =
    isLive(deploy) && isShipment(deploy) && ['soaking', 'doubtful'].includes(deploy.state);
  if (!isOpen) return command.scope.resumed ? undefined : 'That deploy waits for no word of yours.';

  const project = context.projects.get(deploy.projectId);
  const witnesses = await conditionOf(context, project, {
    since: deploy.soak.since,
    signal: command.signal,
  });
  const counts = await countsOf(context, project, deploy);
  context.deploys.ifStill(deploy, (current) => {
    // A rollback of it may be under way.
    if (current.state === 'doubtful') context.deploys.refuseIfBusy(project.id);
    conclude(context, { ...current, evidence: undefined }, { project, witnesses, counts }, true);
  });
  return unlessInSight(deploy, command);
}

function mend(context: DeployContext, command: CommandContext): Answer {
  const { deploy } = deployIn(context, command);
  const { cause, evidence, fix } = deploy;
  if (!cause || !fix)
    throw new JeevesError('INVALID_INPUT', 'That is no rollback of a fix. See /tasks.', {
      offers: ['/tasks'],
    });

  const errors = cause.incidents.flatMap((id) => context.incidents.get(id) ?? []);
  const facts = [
    cause.why,
    evidence,
    ...incidentLines(errors),
    errors.at(-1)?.sample.slice(0, 2000),
  ];
  const text = loadPrompt('fix-rolled-back', {
    evidence: codeBlock(facts.filter(Boolean).join('\n') || 'The owner gave no reason.'),
  });
  const { conversation } = context.transitions.tasks.get(fix.id);
  context.transitions.revise(fix.id, text, { key: command.scope.turnId, conversation });
  return conversation === command.conversation
    ? undefined
    : `Revising fix ${fix.id}. Its card is in the chat that asked for it.`;
}

function deployIn(
  { deploys }: DeployContext,
  { args }: CommandContext,
): { deploy: Deploy; rest: string } {
  const { id, rest } = leadingNumber(args, '/timeline');
  return { deploy: deploys.get(id), rest };
}

function stop({ deploys }: DeployContext, deploy: Deploy, why: string): undefined {
  deploys.save({ ...deploy, state: 'stopped', run: undefined, notes: [why] });
}

function unlessInSight(deploy: Deploy, { conversation }: CommandContext): Answer {
  return (deploy.conversation ?? conversation) === conversation
    ? undefined
    : 'Its card is in the chat that asked for the fix.';
}
