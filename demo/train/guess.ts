// What the network makes of the drawing on the pad.
import { announce, byId, element } from '../shared/dom.js';
import { messageOf } from '../shared/format.js';
import { hasBackend, NO_BACKEND } from '../shared/page-backend.js';
import { DOT_SIZE } from './pad.js';
import { answerOf, LABELS, rasterise, type Stroke } from './shapes.js';

type Guess = [words: string, odds?: number[]];

let asked = 0;

async function guess(strokes: Stroke[], weights?: Float32Array[]): Promise<Guess> {
  if (!weights) return ['Train the network, and it will guess.'];
  if (strokes.length === 0) return ['The pad is empty.'];
  if (!(await hasBackend)) return [NO_BACKEND];
  const { oddsOf } = await import('./network.js');
  const odds = oddsOf(rasterise(strokes, DOT_SIZE), weights);
  const answer = answerOf(odds);
  return [answer === 'other' ? 'Not sure what that is.' : `It looks like a ${answer}.`, odds];
}

export async function showGuess(strokes: Stroke[], weights?: Float32Array[]): Promise<void> {
  const mine = ++asked;
  const [words, odds] = await guess(strokes, weights).catch(
    (error): Guess => [`Guessing failed: ${messageOf(error)}`],
  );
  if (mine !== asked) return;
  announce(byId('train-guess'), words);
  const rows = LABELS.map((label, i) => {
    const percent = `${Math.round(100 * (odds?.[i] ?? 0))}%`;
    const bar = element('span', { class: 'bar' });
    bar.style.width = percent;
    return element(
      'li',
      {},
      element('span', {}, label),
      element('span', { class: 'track' }, bar),
      element('span', { class: 'figure' }, odds ? percent : '–'),
    );
  });
  byId('train-odds').replaceChildren(...rows);
}
