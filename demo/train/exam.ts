// Drawings that the network is scored on, and never learns from. They share no outline and no
// method with those of lessons.ts: here a pen with inertia chases a list of targets.
import type { Random } from '../../bench/data.js';
import { between } from '../shared/random.js';
import type { Label, Point, Stroke } from './shapes.js';

/** Each pair of letters is a target's column and row, from a to u. A comma lifts the pen. */
const ROUTES: Record<Label, string[]> = {
  circle: [
    'ka fb bf ak bp ft ku pt tp uk tf pb ka',
    'nb ia dd bi bn es ku qs tm sf ob ia ec',
    'ic de ck dq it os rn rh nc jb gd',
    'qq sk qe kc ee ck eq ks qq uu',
    'kq ep ck de ja qc sj qo kq ks lu',
  ],
  square: [
    'bb bt tt tb bb',
    'bc bt, bc tb ts bt',
    'ae ue, sc sr, uq aq, cs cc',
    'db sb st ct cd',
    'ka uk ku ak ka',
  ],
  triangle: ['ka at ut ka', 'ka bs, ka ts, as us', 'bb bt ut cc', 'ab ub ku ab ga', 'ca tk cu cb'],
  cross: [
    'ka ku, ak uk',
    'bb tt, sa cu',
    'ka ku, dh rh',
    'ha na nh uh un nn nu hu hn an ah hh ha',
    'ia ma mi ui um mm mu iu im am ai ii ib',
  ],
  star: [
    'du ka ru ah uh du',
    'ai ug fu jb st bh',
    'ka mh uh on ru kq du gn ah ih ka',
    'ka ng uh pm qt kq et fm ah hg jb',
  ],
  other: [
    'kk',
    'ak uj',
    'bt tb',
    'ca ct st',
    'ac fs kc ps uc',
    'rc ka dd fi pl rq ku cs',
    'ag ug, ao uo',
    'ca cu, sa su, ck sk',
  ],
};

const TARGET = /([a-u])([a-u])/g;
const MIDDLE = 'k'.charCodeAt(0);
const MOST_TICKS = 60;

/** A drawing about the origin, with a radius of about 1. */
export function examDrawing(label: Label, random: Random): Stroke[] {
  const shake = (most: number): number => most * (random() - random());
  const route = ROUTES[label][Math.floor(random() * ROUTES[label].length)];
  const [width, lean, slope] = [1 + shake(0.3), shake(0.25), shake(0.25)];
  const speed = between(random, 0.04, 0.09);
  const inertia = between(random, 0.3, 0.65);
  const strokes = route.split(',').map((part) => {
    const [start, ...targets] = [...part.matchAll(TARGET)].map((letters): Point => {
      const [u, v] = [1, 2].map((i) => (letters[i].charCodeAt(0) - MIDDLE) / 10 + shake(0.09));
      return [width * u + lean * v, v + slope * u];
    });
    const stroke = [start];
    let [x, y, dx, dy] = [...start, 0, 0];
    for (const [toX, toY] of targets) {
      for (let tick = 0; tick < MOST_TICKS && Math.hypot(toX - x, toY - y) > speed; tick++) {
        const heading = Math.atan2(toY - y, toX - x) + shake(0.7);
        dx = inertia * dx + (1 - inertia) * speed * Math.cos(heading);
        dy = inertia * dy + (1 - inertia) * speed * Math.sin(heading);
        x += dx;
        y += dy;
        stroke.push([x, y]);
      }
    }
    return stroke;
  });
  return random() < 0.15 ? [...strokes, [[shake(2), shake(1.4)]]] : strokes;
}
