// Sentences about machines that the chat and the CLI both say. They are plain text.
import type { SshAddress } from '../../machines/settings.ts';
import type { HostKey } from '../../machines/ssh/host-keys.ts';

export function describeUnknownKey({ ssh }: SshAddress, { type }: HostKey): string {
  return `Jeeves has not met ${ssh} before, and has not logged in. Its ${kindOf(type)} host key is:`;
}

/** Prints the fingerprint of that key, on the machine that really has it. */
export function keyCheckOf({ type }: HostKey): string {
  return `ssh-keygen -lf /etc/ssh/ssh_host_${kindOf(type)}_key.pub`;
}

function kindOf(type: string): string {
  return /ed25519|ecdsa/.exec(type)?.[0] ?? 'rsa';
}
