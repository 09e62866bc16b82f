import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import {
  makePrivateFolder,
  SECOND,
  sleep,
  systemClock,
  type Environment,
} from '../../../habitat/internal.ts';
import { system, systemOrFail, type ServiceManager, type ServicePlan } from './manager.ts';

const EXIT_SECONDS = 20;

export function launchd(plan: ServicePlan, env: Environment): ServiceManager {
  const label = `local.${plan.name}`;
  const domain = `gui/${userInfo().uid}`;
  const path = join(plan.home, 'Library/LaunchAgents', `${label}.plist`);
  const output = join(plan.workDir, 'state/service.log');
  const describe = () => system(env, ['launchctl', 'print', `${domain}/${label}`]);

  /** `bootout` returns before the agent has gone, and until then it cannot be loaded again. */
  async function stop(): Promise<void> {
    await system(env, ['launchctl', 'bootout', `${domain}/${label}`]);
    for (let left = EXIT_SECONDS; left > 0 && (await describe()).exitCode === 0; left--) {
      await sleep(systemClock, SECOND);
    }
  }

  return {
    path,
    definition: propertyList(label, plan, output),
    logHint: `tail -f "${output}"`,
    stop,

    async start() {
      await stop();
      makePrivateFolder(dirname(output));
      const remedy = "It needs this user to be logged in at the Mac's screen.";
      await systemOrFail(env, ['launchctl', 'bootstrap', domain, path], remedy);
    },

    async state() {
      const detail = /^\s*state = (.+)$/m.exec((await describe()).stdout)?.[1] ?? 'not loaded';
      return { running: detail === 'running', detail };
    },

    warnings: async () => [
      'It ends when you log out, and pauses while the Mac sleeps. Stay logged in, and turn off sleep.',
    ],
  };
}

function propertyList(label: string, { command, variables }: ServicePlan, output: string): string {
  // launchd gives every agent the SSH agent of the present log-in.
  const settings = Object.entries(variables).filter(([name]) => name !== 'SSH_AUTH_SOCK');

  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${text(label)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(text).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${settings.map(([name, value]) => `<key>${name}</key>${text(value)}`).join('\n    ')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>${EXIT_SECONDS}</integer>
  <key>StandardOutPath</key>${text(output)}
  <key>StandardErrorPath</key>${text(output)}
</dict>
</plist>
`;
}

function text(value: string): string {
  return `<string>${value.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</string>`;
}
