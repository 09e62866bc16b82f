// Credentials that give themselves away by their form, so they can be hidden even in source code.
// Each expression is linear: an open-ended run is either taken whole, or cannot start inside itself.
import { spanOf, textAt, textBefore, type Span } from './spans.ts';
import { isPlaceholder } from './words.ts';

/** Tokens by their issuers' prefixes. */
const TOKENS = [
  /gh[pousr]_[A-Za-z\d]{20}/, // GitHub
  /github_pat_\w{22}/,
  /gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20}/, // GitLab
  /sk-(?:ant|proj|or|svcacct|admin|live|test)-[\w-]{16}/, // Anthropic, OpenAI, OpenRouter
  /sk-[A-Za-z\d]{20}/,
  /[sr]k_(?:live|test)_[A-Za-z\d]{10}/, // Stripe
  /whsec_[A-Za-z\d]{16}/,
  /(?:xox[abeprs]|xapp)-\d[\w-]{10}/, // Slack
  /A[KS]IA[A-Z\d]{16}/, // AWS
  /AIza[\w-]{30}/, // Google
  /GOCSPX-[\w-]{20}/,
  /ya29\.[\w-]{20}/,
  /SG\.[\w-]{16,32}\.[\w-]{16}/, // SendGrid
  /(?:npm|hf|gsk|r8|sbp|glsa|lin_api|ntn|pscale_pw|pscale_tkn|sntryu|do[opr]_v1|shp(?:at|ca|pa|ss))_[A-Za-z\d]{30}/,
  /(?:pypi-AgE|dckr_pat_|tvly-|sb_secret_|sntrys_|hv[sb]\.|AGE-SECRET-KEY-1)[\w-]{20}/,
  /eyJ[\w-]{8,512}\.eyJ[\w-]{4,8192}\./, // A JSON Web Token
];
/** A token starts a word. In JSON or a URL, an escape such as `\n` or `%20` may come before it. */
const TOKEN = new RegExp(
  String.raw`(?:\b|(?<=\\[nrt]|%[\dA-F]{2}))(?:${TOKENS.map(({ source }) => source).join('|')})[\w-]*`,
  'dg',
);
/** Documentation shows a token's form with one character repeated, or says that it is an example. */
const SAMPLE_TOKEN = /[xX]{12}$|EXAMPLE$|your[_-]/;

/** In each of these, the first group is the secret. */
const PLACES = [
  // A Telegram bot's token.
  /:(?<=(?<!\d)\d{8,10}:)(AA[\w-]{30}[\w-]*)/dg,
  /hooks\.slack\.com\/services\/T\w{1,20}\/B\w{1,20}\/(\w{16}\w*)/dg,
  /discord(?:app)?\.com\/api\/webhooks\/\d{1,30}\/([\w-]{30}[\w-]*)/dg,
];

/** The password may hold an `@` of its own, so the last one ends it. */
const URL_PASSWORD = /:\/\/[^\s/:"'`<>\\]{0,256}:([^\s/"`<>\\]{1,512})@(?=[\w[$%{/-])/dg;
/** A token in the place of the user, as git remotes and Sentry have it. */
const URL_TOKEN = /https?:\/\/([\w-]{20,512})(?::x-oauth-basic)?@/dg;
/** What manuals put in a URL in the place of a password. */
const SAMPLE_PASSWORD = /^(?:password|passwd|pass|PASSWORD|PASS)$/;

const AUTHORIZATION =
  /authorization[\\"']{0,4} ?(?:=>|[:=,]) ?[[\\"'`]{0,5}(?:bearer|basic|token|bot|apikey) ([\w.~+/=:-]+)/dgi;
const BEARER = /[Bb]earer ([\w.~+/=-]{12}[\w.~+/=-]*)/dg;

const KEY_MARKER = /-----(BEGIN|END) [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** A line of a key, with whatever parts it from the last: a line break, an escape or quotes. */
const KEY_LINE =
  /(?:[\s"'`,+#*>|-]|\\{1,4}[nr]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\"]{0,100}){1,200}?([A-Za-z\d/=][A-Za-z\d+/=]*)(?![\w-]*: )/dy;
const LONGEST_KEY = 16_384;

export function findShapes(text: string): Span[] {
  const groups = (pattern: RegExp, isSecret: (value: string) => boolean, group = 1): Span[] =>
    [...text.matchAll(pattern)]
      .map((match) => spanOf(match, group))
      .filter((span) => isSecret(textAt(text, span)));

  return [
    ...groups(TOKEN, (token) => !SAMPLE_TOKEN.test(token), 0),
    ...PLACES.flatMap((pattern) => groups(pattern, () => true)),
    ...groups(URL_TOKEN, (user) => /\d/.test(user)),
    ...findUrlPasswords(text).filter((span) => !SAMPLE_PASSWORD.test(textAt(text, span))),
    ...groups(AUTHORIZATION, (value) => value.length >= 6 && !isName(value)),
    ...groups(BEARER, (value) => /\d/.test(value) && !isName(value)),
    ...findPrivateKeys(text),
  ];
}

export function findUrlPasswords(text: string): Span[] {
  return [...text.matchAll(URL_PASSWORD)]
    .map((match) => spanOf(match, 1))
    .filter((span) => !isPlaceholder(textAt(text, span)));
}

/** Such as `YOUR_TOKEN` or `token`, in a manual or a comment. */
function isName(value: string): boolean {
  return isPlaceholder(value) || /^(?:[A-Z_]+|your[\w-]*|(?:access.?)?token)\.?$/.test(value);
}

/** Each line of a key is hidden by itself, so that the lines of a file keep their numbers. */
function findPrivateKeys(text: string): Span[] {
  const markers = [...text.matchAll(KEY_MARKER)];
  return markers.flatMap((marker, index) => {
    if (marker[1] === 'END') return [];
    const start = marker.index + marker[0].length;
    const next = markers[index + 1];
    const body = text.slice(start, Math.min(next?.index ?? Infinity, start + LONGEST_KEY));
    return linesOfKey(body).map((span) => ({ start: start + span.start, end: start + span.end }));
  });
}

function linesOfKey(body: string): Span[] {
  const lines: Span[] = [];
  KEY_LINE.lastIndex = 0;
  for (let match = KEY_LINE.exec(body); match; match = KEY_LINE.exec(body)) {
    const line = spanOf(match, 1);
    const isShort = line.end - line.start < 20;
    // Code that merely names the marker goes on with words, and only a key's last line is short.
    if (!isShort || (lines.length > 0 && /^\W*(?:\\[nr]\W*)*$/.test(body.slice(line.end)))) {
      lines.push(line);
    }
    if (isShort) break;
  }
  return lines;
}

/** PEM has 64 characters to a line, and OpenSSH 70. */
const LONE_KEY_LINE =
  /(?<![^\s"+-]|sha\d{3}-)(?:[A-Za-z\d+/]{64}|[A-Za-z\d+/]{70})(?=\r?$|\\[nr]|",?$)/dgm;
const BEFORE_KEY_END = /[\n ]([A-Za-z\d+/=]{1,70})\r?\n[^\n]{0,100}$/d;

/** Lines of a key that are seen without its first one: after a filter, or with a time before each. */
export function findLoneKeyLines(text: string): Span[] {
  const fullLines = [...text.matchAll(LONE_KEY_LINE)]
    .map((match) => spanOf(match))
    .filter((span) => isBase64(textAt(text, span)));

  const lastLines = [...text.matchAll(KEY_MARKER)].flatMap(({ 1: kind, index }) => {
    const before = textBefore(text, index, 200);
    const match = kind === 'END' && BEFORE_KEY_END.exec(before);
    if (!match) return [];
    const { start, end } = spanOf(match, 1);
    return { start: index - before.length + start, end: index - before.length + end };
  });
  return [...fullLines, ...lastLines];
}

/** A hash has letters of one case, and a path has few capitals. */
function isBase64(line: string): boolean {
  return (line.match(/[A-Z]/g)?.length ?? 0) >= 14 && /[a-z]/.test(line) && /[\d+/]/.test(line);
}
