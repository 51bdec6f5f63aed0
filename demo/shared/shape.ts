import { formatCount } from './format.js';

/** The most axes that the stock backends handle in every op offered here. */
const MAX_RANK = 6;
/** A times sign separates only numbers: elsewhere an x is a word, and is quoted as one. */
const SEPARATOR = /\s*,\s*|(?<=\d)\s*[x×*]\s*(?=[\d.+-])|\s+/i;
/** A decimal point is allowed only with an exponent, since 1.000 is a thousand in many countries. */
const NUMBER = /^[1-9]\d*((\.\d+)?e\+?\d+)?$/i;
const GROUPED_DIGITS = /(?<!\d)[1-9]\d{0,2}([,\s])\d{3}(\1\d{3})*(?!\d)/g;
const LONGEST_QUOTATION = 16;

const cut = (word: string): string =>
  word.length > LONGEST_QUOTATION ? `${word.slice(0, LONGEST_QUOTATION)}…` : word;

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

export const countOutputs = (shape: readonly number[], axes: readonly number[]): number =>
  sizeOf(shape.filter((_, axis) => !axes.includes(axis)));

function parseExtent(word: string): number {
  if (NUMBER.test(word) && Math.floor(Number(word)) === Number(word)) return Number(word);
  if (word === '') throw new RangeError('A size is missing between two separators.');
  throw new RangeError(`“${cut(word)}” is not a whole number from 1 up.`);
}

/** `8,224` is two sizes. But no size starts with 0, so `1,024` can only be meant as one. */
function refuseThousands(text: string): void {
  const grouped = text.match(GROUPED_DIGITS)?.find((number) => /\D0/.test(number));
  if (!grouped) return;
  const advice = `write ${cut(grouped.replace(/\D/g, ''))}, not ${cut(grouped)}`;
  throw new RangeError(`${grouped.includes(',') ? 'Commas' : 'Spaces'} separate sizes: ${advice}.`);
}

/** Reads `8, 56`, `[8,56]`, `(8, 56,)`, `8x56`, `8×56` or `8 56`. Errors are meant for the visitor. */
export function parseShape(text: string, maxElements: number): number[] {
  refuseThousands(text);
  const words = text
    .trim()
    .replace(/^[[(]/, '')
    .replace(/[\])]$/, '')
    .trim()
    .split(SEPARATOR);
  if (words.at(-1) === '') words.pop();
  if (words.length === 0) throw new RangeError('Type a shape, such as 8, 56, 56.');
  const shape = words.map(parseExtent);
  if (shape.length > MAX_RANK) {
    throw new RangeError(`That is ${shape.length} axes; the limit here is ${MAX_RANK}.`);
  }
  if (sizeOf(shape) > maxElements) {
    throw new RangeError(`Too large: the limit here is ${formatCount(maxElements)} values.`);
  }
  return shape;
}
