// How this machine reaches package registries, read from its variables and from each package
// manager's files. A sandbox is given the addresses and the certificates, and never a credential.
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../../core/base/files.ts';
import { expandHome } from '../../core/base/paths.ts';
import type { Environment } from '../../core/base/processes.ts';

/** Where the package managers go unless told otherwise. A network's DNS may lead to a cache. */
const USUAL_REGISTRIES = [
  'registry.npmjs.org',
  'registry.yarnpkg.com',
  'pypi.org',
  'files.pythonhosted.org',
  'proxy.golang.org',
  'sum.golang.org',
  'index.crates.io',
  'static.crates.io',
  'repo.maven.apache.org',
].map((host) => `https://${host}`);

const MIRROR_VARIABLE =
  /^(p?npm_config_registry|COREPACK_NPM_REGISTRY|PIP_((EXTRA_)?INDEX_URL|TRUSTED_HOST)|UV_(DEFAULT_INDEX|INDEX_URL)|GO(PROXY|SUMDB|NOSUMDB)|CARGO_REGISTRIES_\w+_INDEX)$/i;
const CERTIFICATE_VARIABLE =
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|npm_config_cafile|PIP_CERT|(GIT_SSL|CARGO_HTTP)_CAINFO|(CURL|REQUESTS)_CA_BUNDLE)$/i;

export interface Registries {
  mirrors: URL[];
  /** Variables that name mirrors. */
  variables: Record<string, string>;
  /** The text of two settings files for the sandbox, which hold what no variable can say. */
  npmrc: string;
  cargoConfig: string;
  /** Variables that name certificates, each with its path on the host. */
  certificates: Record<string, string>;
  /** The proxy that apt alone is set to use. */
  aptProxy?: string;
}

type Settings = Record<string, string>;

/** `etc` stands for /etc, so that tests can give a folder of their own. */
export function findRegistries(env: Environment, home: string, etc = '/etc'): Registries {
  const config = env.XDG_CONFIG_HOME || join(home, '.config');
  const cargoHome = env.CARGO_HOME || join(home, '.cargo');
  const prefix = env.npm_config_prefix || join(process.execPath, '../..');

  const npm = readSettings([
    join(etc, 'npmrc'),
    env.npm_config_globalconfig || env.NPM_CONFIG_GLOBALCONFIG || join(prefix, 'etc/npmrc'),
    ...['rc', 'config.yaml', 'auth.ini'].map((name) => join(config, 'pnpm', name)),
    env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || join(home, '.npmrc'),
  ]);
  const pipFolders = [join(etc, 'xdg/pip'), etc, join(home, '.pip'), join(config, 'pip')];
  const pip = readSettings([
    ...pipFolders.map((folder) => join(folder, 'pip.conf')),
    env.PIP_CONFIG_FILE ?? '',
  ]);
  const cargo = readSettings(['config.toml', 'config'].map((name) => join(cargoHome, name)));
  const git = readSettings([
    join(etc, 'gitconfig'),
    join(config, 'git/config'),
    join(home, '.gitconfig'),
  ]);

  const all: Environment = {
    ...readSettings([env.GOENV || join(config, 'go/env')]),
    ...pipVariables(pip),
    npm_config_cafile: npm.cafile,
    CARGO_HTTP_CAINFO: cargo['http.cainfo'],
    GIT_SSL_CAINFO: Object.values(pick(git, (name) => /^http\.sslcainfo$/i.test(name))).at(-1),
    ...env,
  };
  const variables = pick(all, (name) => MIRROR_VARIABLE.test(name));
  const npmRegistries = pick(npm, (name) => /^(@[\w.-]+:)?registry$/.test(name));
  const cargoSources = pick(cargo, (name) =>
    /^(source\.[\w-]+\.(registry|replace-with)|registries\.[\w-]+\.index)$/.test(name),
  );

  const certificates = Object.entries(pick(all, (name) => CERTIFICATE_VARIABLE.test(name)));
  const named = [variables, npmRegistries, cargoSources].flatMap((one) => Object.values(one));
  return {
    mirrors: urlsIn([...USUAL_REGISTRIES, ...named, ...aptLines(etc, APT_SOURCES)].join(' ')),
    variables: pick(variables, (_, value) => !value.includes('@')),
    npmrc: npmrcOf(npmRegistries, npm),
    cargoConfig: cargoConfigOf(cargoSources, readSettings([join(cargoHome, 'credentials.toml')])),
    certificates: Object.fromEntries(
      certificates.map(([name, path]) => [name, expandHome(path, home)]),
    ),
    aptProxy: aptLines(etc, '{apt.conf,apt.conf.d/*}')
      .map((line) => /^Acquire::https?::Proxy\s+"(\w+:[^"]+)"/i.exec(line)?.[1])
      .findLast(Boolean),
  };
}

function pipVariables(pip: Settings): Environment {
  const names = ['index-url', 'extra-index-url', 'trusted-host', 'cert'];
  return Object.fromEntries(
    names.map((name) => {
      const keys = [name, name.replaceAll('-', '_')];
      const values = ['install', 'global'].flatMap((part) =>
        keys.map((key) => pip[`${part}.${key}`]),
      );
      return [`PIP_${keys[1]?.toUpperCase()}`, values.find(Boolean)];
    }),
  );
}

/** A registry that wants a login is left out, as the sandbox does better with the public one. */
function npmrcOf(registries: Settings, npm: Settings): string {
  const logins = Object.keys(npm).filter((name) => /(^|:)_(auth|password)/.test(name));
  const needsLogin = (url: string): boolean =>
    /[@$]/.test(url) ||
    logins.some((name) => name.startsWith('_') || name.startsWith(`//${URL.parse(url)?.host}/`));

  return Object.entries(registries)
    .filter(([, url]) => !needsLogin(url))
    .map(([name, url]) => `${name}=${url}\n`)
    .join('');
}

/** Cargo refuses to run when a source is replaced by one that it does not know. */
function cargoConfigOf(sources: Settings, credentials: Settings): string {
  const isUsable = (source: string): boolean => {
    const url = sources[`source.${source}.registry`] ?? sources[`registries.${source}.index`];
    return (
      /^(sparse\+)?https?:[^@]*$/.test(url ?? '') && !credentials[`registries.${source}.token`]
    );
  };
  return Object.entries(sources)
    .filter(([name, value]) =>
      isUsable(name.endsWith('-with') ? value : (name.split('.')[1] ?? '')),
    )
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`)
    .join('');
}

const APT_SOURCES = '{sources.list,sources.list.d/*.{list,sources},mirrors/*}';

function aptLines(etc: string, pattern: string): string[] {
  return globSync(pattern, { cwd: join(etc, 'apt') })
    .sort()
    .flatMap((name) => textOf(join(etc, 'apt', name)).split('\n'))
    .map((line) => line.replace(/#.*/, '').trim());
}

/**
 * The `name = value` lines of INI files, and of TOML as far as it looks the same. A name starts with
 * its section, and a later file wins.
 */
function readSettings(paths: string[]): Settings {
  const settings: Settings = {};
  for (const path of paths) {
    let [section, last] = ['', ''];
    for (const line of textOf(path).split('\n')) {
      const text = line.replace(/(^|\s)[#;].*/, '').trim();
      const split = text.search(/=|:\s/);
      if (text.startsWith('[')) section = `${text.replace(/[[\]"'\s]/g, '')}.`;
      else if (last && /^https?:/.test(text)) settings[last] = `${settings[last]} ${text}`.trim();
      else if (split > 0) {
        last = section + text.slice(0, split).trim();
        settings[last] = text
          .slice(split + 1)
          .trim()
          .replace(/^["']|["']$/g, '');
      }
    }
  }
  return settings;
}

/** A file that cannot be read counts as empty, since the package manager cannot read it either. */
export function textOf(path: string): string {
  try {
    return readTextFile(path) ?? '';
  } catch {
    return '';
  }
}

function pick(settings: Environment, isWanted: (name: string, value: string) => boolean): Settings {
  const wanted = Object.entries(settings).filter(([name, value]) => value && isWanted(name, value));
  return Object.fromEntries(wanted) as Settings;
}

export const URLS = /https?:\/\/[^\s,|"]+/g;

function urlsIn(text: string): URL[] {
  return (text.match(URLS) ?? []).flatMap((url) => URL.parse(url) ?? []);
}
