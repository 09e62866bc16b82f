// A picture of a few colours, as a PNG. A drawing library would cost 30 MB for rectangles and digits.
import { crc32, deflateSync } from 'node:zlib';

export type Rgb = readonly [red: number, green: number, blue: number];

/** Each glyph is five rows of three dots, one octal digit to a row. */
const GLYPHS: Record<string, string> = {
  0: '75557',
  1: '26227',
  2: '71747',
  3: '71717',
  4: '55711',
  5: '74717',
  6: '74757',
  7: '71122',
  8: '75757',
  9: '75717',
  ':': '02020',
  '-': '00700',
};
const DOT = 4;
export const GLYPH_WIDTH = 4 * DOT;
export const GLYPH_HEIGHT = 5 * DOT;

/** It starts in the first colour of its palette. What is drawn off its edge is left out. */
export class Picture<Colour extends string> {
  readonly #width: number;
  readonly #height: number;
  readonly #palette: Record<Colour, Rgb>;
  /** As PNG wants them: each row begins with a zero, which says that it is not filtered. */
  readonly #rows: Buffer;

  constructor(width: number, height: number, palette: Record<Colour, Rgb>) {
    this.#width = width;
    this.#height = height;
    this.#palette = palette;
    this.#rows = Buffer.alloc((width + 1) * height);
  }

  fill(colour: Colour, x: number, y: number, width: number, height: number): void {
    const index = Object.keys(this.#palette).indexOf(colour);
    const within = (value: number, most: number): number =>
      Math.min(Math.max(Math.round(value), 0), most);
    const [left, right] = [within(x, this.#width), within(x + width, this.#width)];
    for (let row = within(y, this.#height); row < within(y + height, this.#height); row++) {
      const start = row * (this.#width + 1) + 1;
      this.#rows.fill(index, start + left, start + right);
    }
  }

  /** Digits, colons and hyphens. */
  write(colour: Colour, x: number, y: number, text: string): void {
    for (const [place, character] of text.split('').entries()) {
      for (const [row, dots] of (GLYPHS[character] ?? '').split('').entries()) {
        for (const column of [0, 1, 2].filter((one) => Number(dots) & (4 >> one))) {
          this.fill(colour, x + place * GLYPH_WIDTH + column * DOT, y + row * DOT, DOT, DOT);
        }
      }
    }
  }

  png(): Buffer {
    const eightBitPalette = Buffer.from([8, 3, 0, 0, 0]);
    return Buffer.concat([
      Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
      chunk('IHDR', Buffer.concat([uint32(this.#width), uint32(this.#height), eightBitPalette])),
      chunk('PLTE', Buffer.from(Object.values<Rgb>(this.#palette).flat())),
      chunk('IDAT', deflateSync(this.#rows)),
      chunk('IEND', Buffer.alloc(0)),
    ]);
  }
}

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
