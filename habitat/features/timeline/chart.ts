// A project's errors as bars, over its downtime, with its deploys marked. The caption has the words.
import { DAY, formatDuration, HOUR, MINUTE } from '../../core/base/clock.ts';
import { readingAt } from '../../core/base/wall-clock.ts';
import type { Entry, Period } from './entry.ts';
import { GLYPH_HEIGHT, GLYPH_WIDTH, Picture } from './picture.ts';
import type { Story } from './story.ts';
import { stampOf } from './times.ts';

const PALETTE = {
  paper: [255, 255, 255],
  ink: [70, 70, 70],
  grid: [225, 225, 225],
  errors: [235, 140, 20],
  down: [245, 165, 165],
  outage: [215, 40, 40],
  unseen: [205, 205, 205],
  deploy: [30, 100, 220],
} as const;

const [WIDTH, HEIGHT] = [800, 300];
const PLOT = { left: 40, top: 40, width: 720, height: 215 };
const BOTTOM = PLOT.top + PLOT.height;
/** A short outage must not vanish in a long period. */
const NARROWEST = 3;

const MOST_BARS = 96;
const MOST_TICKS = 7;
const STEPS = [
  ...[1, 5, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 4, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7, 14].map((days) => days * DAY),
];

type Colour = keyof typeof PALETTE;
type Chart = Picture<Colour>;

export function drawChart(story: Story, timeZone: string): { png: Buffer; legend: string } {
  const { period, entries } = story;
  const chart: Chart = new Picture(WIDTH, HEIGHT, PALETTE);
  const ofKind = (kind: Entry['kind']): Entry[] => entries.filter((one) => one.kind === kind);
  const band = (
    colour: Colour,
    { at, until = at }: Entry,
    top = PLOT.top,
    height = PLOT.height,
  ): void => {
    const left = xOf(at, period);
    chart.fill(colour, left, top, Math.max(NARROWEST, xOf(until, period) - left), height);
  };

  drawAxis(chart, period, timeZone);
  for (const entry of ofKind('absence')) band('unseen', entry);
  for (const entry of ofKind('downtime')) {
    band('down', entry);
    // An outage brings errors, whose bars cover its band. This strip is above them.
    band('outage', entry, PLOT.top - 10, 10);
  }
  const barMs = drawErrors(chart, story);
  for (const { at } of ofKind('deploy')) {
    chart.fill('deploy', xOf(at, period) - 1, PLOT.top, NARROWEST, PLOT.height);
    chart.fill('deploy', xOf(at, period) - 6, PLOT.top - 8, 13, 13);
  }

  const legend = [
    `🟧 errors in ${formatDuration(barMs)}`,
    '🟥 down',
    '🟦 deploy',
    ...(ofKind('absence').length > 0 ? ['⬜ I was not running'] : []),
  ];
  return { png: chart.png(), legend: legend.join(' · ') };
}

/** Returns how much time one bar stands for. */
function drawErrors(chart: Chart, { period, errors }: Story): number {
  const step = stepFor(period, MOST_BARS);
  const bars = [...Map.groupBy(errors, ({ at }) => Math.floor(at / step) * step)].map(
    ([at, minutes]) => ({ at, count: minutes.reduce((sum, { count }) => sum + count, 0) }),
  );
  const most = Math.max(1, ...bars.map(({ count }) => count));

  chart.fill('grid', PLOT.left, PLOT.top, PLOT.width, 1);
  if (bars.length > 0) chart.write('errors', PLOT.left, 8, String(most));
  for (const { at, count } of bars) {
    const left = xOf(at, period);
    const width = Math.max(NARROWEST, xOf(at + step, period) - left - 1);
    const height = Math.max(NARROWEST, (count / most) * PLOT.height);
    chart.fill('errors', left, BOTTOM - height, width, height);
  }
  return step;
}

function drawAxis(chart: Chart, period: Period, timeZone: string): void {
  const step = stepFor(period, MOST_TICKS);
  // Ticks stand on the owner's full hours and days.
  const offset = readingAt(period.until, timeZone) - period.until;
  const first = Math.ceil((period.since + offset) / step) * step - offset;

  for (let at = first; at <= period.until; at += step) {
    // An hour is added to a midnight, which a clock change may have moved into the day before.
    const reading = stampOf(step < DAY ? at : at + HOUR, timeZone);
    const label = step < DAY ? reading.slice(11, 16) : reading.slice(5, 10);
    const x = xOf(at, period);
    chart.fill('grid', x, PLOT.top, 1, PLOT.height);
    chart.write('ink', x - (label.length * GLYPH_WIDTH) / 2 + 2, BOTTOM + GLYPH_HEIGHT / 2, label);
  }
  chart.fill('ink', PLOT.left, BOTTOM, PLOT.width, 2);
}

/** The shortest round span that cuts the period into no more than this many parts. */
function stepFor({ since, until }: Period, most: number): number {
  return STEPS.find((step) => (until - since) / step <= most) ?? (until - since) / most;
}

function xOf(time: number, { since, until }: Period): number {
  const share = (time - since) / Math.max(1, until - since);
  return PLOT.left + Math.min(Math.max(share, 0), 1) * PLOT.width;
}
