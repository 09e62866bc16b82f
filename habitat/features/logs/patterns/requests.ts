// Failed HTTP requests. Elsewhere a path and a number are values, but a route and a status code say
// what went wrong: a missing icon must not hide a broken checkout.
import { BLANK, condensed, shapeOf, type Shape } from './shape.ts';

export interface Request {
  method?: string;
  path?: string;
  status: number;
}

const METHOD = '(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)';
const ROUTE = new RegExp(
  String.raw`\b(${METHOD})[ |]{1,12}"?(?:https?:\/\/[^\s/"]{1,255})?(\/[^\s"'?,;)]*)(?:\?[^\s"']*)?`,
);
const STATUS_AFTER = /^(?: HTTP\/[\d.]+)?"?(?: from \S+ -| -| ->)? +([1-5]\d\d)(?= |$)/;
/** uWSGI gives it some columns after the route, and Amazon's balancers some before. */
const STATUS_APART = /\(HTTP\/[\d.]+ (5\d\d)\) | -?[\d.]+ (5\d\d) (?:\d{3}|-) \d+ \d+ "/;
/** IIS puts the query, the port, the user, the address and the browser between them. */
const STATUS_OF_IIS = /^ \S+ \d+ \S+ [\da-f.:]{3,45} \S+ (?:\S+ )?([1-5]\d\d) \d+ \d+ \d+$/;
const STATUS_BEFORE = /(?:^|[|\]] |\[|\d\/\+?-?\d+ )([1-5]\d\d)(?: \||\]:| (?=\d+ - )| $)/;
const MAY_HAVE_FAILED = /[ [|]5\d\d\b|^5\d\d /;

/** A gateway's errors are about what stands behind it, so all routes have the one trouble. */
export function isFromGateway({ status }: Request): boolean {
  return status >= 502 && status <= 504;
}

export function describeRequest(request: Request): string {
  const { method, path, status } = request;
  const route = path && !isFromGateway(request) ? `${method ?? 'GET'} ${path}` : 'Requests';
  return `${route} failed with ${status}`;
}

/** The request of an access log's line, if the server failed it. `isBare` when the line says no more. */
export function failedRequestIn(line: string): (Request & { isBare: boolean }) | undefined {
  const route = MAY_HAVE_FAILED.test(line) && ROUTE.exec(line);
  if (!route) return undefined;

  const [before, after] = [line.slice(0, route.index), line.slice(route.index + route[0].length)];
  const status = Number(
    (STATUS_OF_IIS.exec(after) ?? STATUS_AFTER.exec(after) ?? STATUS_BEFORE.exec(before))?.[1],
  );
  const apart = Number.isNaN(status) && STATUS_APART.exec(line)?.slice(1).join('');
  if (apart) return { method: route[1], path: route[2], status: Number(apart), isBare: true };
  if (!(status >= 500)) return undefined;

  const rest = before.replace(/"$/, '') + after.replace(/^[^"]{0,12}"/, '').replace(/"[^"]*"/g, '');
  const words = rest.match(/(?<!\S)[A-Za-z]{3,}:?(?!\S)/g) ?? [];
  return { method: route[1], path: route[2], status, isBare: words.length < 2 };
}

const STATUS = new RegExp(
  [
    String.raw`(?<=\b(?:status(?:[ _]?code)?|HTTP(?:\/[\d.]{1,3}"?)?|(?:fail|respond|answer|repli|return)(?:ed)?(?: with)?(?: code)?|got)"?[ :=]{1,3})[45]\d\d(?![\w.]\w| ?(?:ms|bytes|rows|items))\b`,
    String.raw`\b[45]\d\d(?= \(?(?:Bad |Not |Internal |Service |Gateway |Too Many|Forbidden|Unauthorized|(?:Client|Server) Error))`,
  ].join('|'),
  'i',
);
const STATUS_OF_ROUTE =
  /(?<=^(?: HTTP\/[\d.]{1,3})?"?(?: -| ->| →| =>|:|,)? [([]?)[45]\d\d\b(?! ?ms)/;
/** These open many routes, so the segment after them is still a fixed one. */
const PREFIX = /^(?:api|v\d+|rest|admin|internal|app|auth|webhooks?)$/i;
const ID = /\d|^[\w-]{24,}$|[@%:]/;

/** Whether a message may have a route or a status, and so needs `shapeOfFailure`. */
export function mentionsRequest(message: string): boolean {
  return ROUTE.test(message) || (/\b[45]\d\d\b/.test(message) && STATUS.test(message));
}

/** A shape in which the status, and the fixed part of the route, stand as they were written. */
export function shapeOfFailure(message: string): Shape {
  const route = ROUTE.exec(message);
  if (!route) return withStatus(message, STATUS.exec(message));

  const path = route[2] ?? '';
  const pathAt = route.index + route[0].lastIndexOf(path, route[0].split('?', 1)[0]?.length);
  const after = message.slice(route.index + route[0].length);
  const before = message.slice(0, pathAt);
  return joined([
    [before, withStatus(before, STATUS.exec(before) ?? /^[45]\d\d(?= )/.exec(before))],
    [path, shapeOfPath(path)],
    [after, withStatus(after, STATUS_OF_ROUTE.exec(after.slice(0, 40)) ?? STATUS.exec(after))],
  ]);
}

/** The first fixed segment is one token, which is never taken for a value. Later ones may be slugs. */
function shapeOfPath(path: string): Shape {
  const segments = path.split('/').map((one) => (ID.test(one) && !PREFIX.test(one) ? BLANK : one));
  const fixed = segments.findIndex((one, at) => at > 0 && !PREFIX.test(one)) + 1 || segments.length;
  const tokens = [segments.slice(0, fixed).join('/'), ...segments.slice(fixed).filter(Boolean)];
  return { text: segments.join('/'), tokens };
}

function withStatus(text: string, status: RegExpExecArray | null): Shape {
  if (!status) return shapeOf(text);
  const [before, after] = [text.slice(0, status.index), text.slice(status.index + 3)];
  return joined([
    [before, shapeOf(before)],
    [status[0], { text: status[0], tokens: [status[0]] }],
    [after, shapeOf(after)],
  ]);
}

function joined(pieces: [written: string, shape: Shape][]): Shape {
  // A shape's text is trimmed, so the spaces between the pieces are put back.
  const texts = pieces.map(
    ([written, { text }]) =>
      `${/^\s/.test(written) ? ' ' : ''}${text}${/\s$/.test(written) ? ' ' : ''}`,
  );
  return {
    text: texts.join('').replace(/ +/g, ' ').trim(),
    tokens: condensed(pieces.flatMap(([, { tokens }]) => tokens)),
  };
}

/** Whether a token is a route or a status code. No other token opens with a slash or a digit. */
export function isOfRequest(token: string): boolean {
  return /^[/\d]/.test(token);
}
