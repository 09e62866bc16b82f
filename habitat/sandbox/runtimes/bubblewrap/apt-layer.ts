// apt packages without root and without touching the host: they are downloaded, unpacked into a
// folder, and laid over /usr. Of what their install scripts do, only the alternatives are kept.
import { existsSync } from 'node:fs';
import { JeevesError } from '../../../core/base/errors.ts';
import { shellQuote } from '../../../core/base/processes.ts';
import { stepFailed, type SandboxResult } from '../runtime.ts';

export const APT_MOUNTS: string[] = ['/etc/apt', '/etc/dpkg', '/var/lib/dpkg'].flatMap((path) => [
  '--ro-bind',
  path,
  path,
]);

/** Takes the place of update-alternatives, and makes each link that the host lacks in the layer. */
const LINK_ALTERNATIVES = `#!/bin/sh
while [ $# -ge 4 ]; do
  case $1 in --install | --slave)
    link=/usr\${2#/usr} target=/layer/usr\${4#/usr}
    [ -e "$link" ] || [ ! -e "$target" ] || ln -sr "$target" "/layer$link"
  esac
  shift
done`;

const APT_SCRIPT = String.raw`
set -e
# Behind the sandbox's proxy, that is the only way to any source, even one on localhost.
if [ -S /run/network/proxy ]; then
  unset no_proxy NO_PROXY
  proxies="-o Acquire::http::Proxy=$http_proxy -o Acquire::https::Proxy=$https_proxy"
fi
mkdir -p /layer/usr /layer/.apt/lists/partial /layer/.apt/archives/partial
apt() {
  apt-get -qq -o Dir::State::Lists=/layer/.apt/lists -o Dir::Cache=/layer/.apt \
    -o Dir::Log=/tmp -o Debug::NoLocking=1 $proxies "$@"
}
# One source that is out of reach should not stop packages that come from another.
apt update || true
apt install --yes --download-only --no-install-recommends --no-upgrade "$@"
for package in /layer/.apt/archives/*.deb; do
  [ ! -e "$package" ] || dpkg -x "$package" /layer
done
for folder in bin sbin lib lib64; do
  [ ! -d /layer/$folder ] || cp -a /layer/$folder /layer/usr/
done

# Names such as convert and libblas.so.3 are links that an install script makes. Here all but the
# layer is read-only, so whatever else a script tries fails, and is ignored.
mkdir /tmp/bin
printf '%s\n' ${shellQuote(LINK_ALTERNATIVES)} >/tmp/bin/update-alternatives
chmod +x /tmp/bin/update-alternatives
for package in /layer/.apt/archives/*.deb; do
  dpkg-deb --info "$package" postinst >/tmp/postinst 2>/dev/null || continue
  grep -q update-alternatives /tmp/postinst || continue
  PATH=/tmp/bin:/usr/bin:/bin timeout 30 bash /tmp/postinst configure >/dev/null 2>&1 || true
done
rm -rf /layer/.apt /layer/bin /layer/sbin /layer/lib /layer/lib64
`;

/** Unpacks into /layer these packages, and those of their needs that the host lacks. */
export function aptScript(packages: string[]): string {
  return `set -- ${packages.map(shellQuote).join(' ')}${APT_SCRIPT}`;
}

export function requireApt(packages: string[]): void {
  if (existsSync('/usr/bin/apt-get') && existsSync('/var/lib/dpkg/status')) return;
  throw new JeevesError(
    'BRIDGE_START_FAILED',
    `This machine has no apt, so ${packages.join(', ')} cannot be added to the sandbox. Install ` +
      'the same on the host and take them out of aptPackages, or use Dagger.',
  );
}

const UNAVAILABLE = /Unable to locate package (\S+)|Package '(\S+)' has no installation candidate/g;

export function explainAptFailure(result: SandboxResult): JeevesError {
  const missing = [...result.stderr.matchAll(UNAVAILABLE)].map(([, a, b]) => a ?? b);
  if (missing.length === 0) return stepFailed('Fetching the apt packages', result);

  const isOffline = /Failed to fetch/.test(result.stderr);
  return new JeevesError(
    'BRIDGE_START_FAILED',
    `This machine's apt sources have no package ${[...new Set(missing)].join(', ')}. Correct ` +
      `aptPackages in config.json${isOffline ? ', or check the network: a source did not answer' : ''}.`,
  );
}
