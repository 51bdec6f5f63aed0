import { explain } from 'lanefold';
import { byId, element, keepingPlace } from '../shared/dom.js';
import { formatList } from '../shared/format.js';
import { hasBackend, NO_BACKEND } from '../shared/page-backend.js';
import { findsIndex, OPS, type Reduction } from '../shared/reduction.js';
import { ReductionFields } from '../shared/reduction-fields.js';
import { sizeOf } from '../shared/shape.js';
import { drawLines, drawMatrices, follow, letterOf } from './diagram.js';
import { miniature, type Stage, trace } from './trace.js';
import {
  type Caption,
  captionsOf,
  codeOf,
  describeLoop,
  OVERFLOW,
  printPlan,
  summarise,
} from './wording.js';

/** The backend's own limit serves, since only a miniature of the tensor is ever made. */
const MAX_ELEMENTS = 2 ** 31 - 1;
/** More cells than this are drawn smaller. */
const ROOMY_CELLS = 24;
const REDUCE_STAGE = 3;

const form = byId('explore-form');
const fields = new ReductionFields('explore', OPS, MAX_ELEMENTS);
const keepDimsBox = byId<HTMLInputElement>('explore-keep');
const followed = byId<HTMLSelectElement>('explore-follow');
const diagram = byId('explore-diagram');
const status = byId('explore-status');

/** The output to follow, or ''. It outlasts a shape that lacks it, as a half-typed one may. */
let chosen = '';

function choose(output: string): void {
  chosen = output;
  followed.value = output;
  if (followed.selectedIndex < 0) followed.value = '';
  follow(diagram, followed.value);
}

function drawPanel({ title, shape, note }: Caption, stage: Stage, step: number): HTMLElement {
  const number = step > 0 ? [element('span', { class: 'step' }, String(step)), ' '] : [];
  const caption = element(
    'div',
    { class: 'caption' },
    element('h3', {}, ...number, title),
    element('code', {}, formatList(stage.shape)),
    element('p', { class: 'hint full-shape' }, `stands for ${formatList(shape)}`),
    element('p', { class: 'hint' }, note),
  );
  const hasLines = step === REDUCE_STAGE - 1 || step === REDUCE_STAGE;
  return element('div', { class: 'panel' }, caption, (hasLines ? drawLines : drawMatrices)(stage));
}

function show(reduction: Reduction, keepDims: boolean): void {
  const { op, shape, axes } = reduction;
  const plan = explain(op, shape, { axes, keepDims });
  const drawn = miniature(reduction);
  const isMiniature = sizeOf(drawn) < sizeOf(shape);
  const stages = trace({ op, shape: drawn, axes }, keepDims);
  const captions = captionsOf(reduction, plan);
  const [input, transposed, rows, reduced, result] = stages.map((stage, step) =>
    drawPanel(captions[step], stage, step),
  );
  const results = stages[REDUCE_STAGE].cells;
  const pair = element('div', { class: 'pair' }, rows, reduced);
  pair.style.setProperty('--lines', String(results.length));
  diagram.replaceChildren(input, transposed, pair, result);
  diagram.classList.toggle('miniature', isMiniature);
  diagram.classList.toggle('crowded', sizeOf(drawn) > ROOMY_CELLS);

  followed.replaceChildren(
    new Option('all', ''),
    ...results.map(({ output }) => new Option(letterOf(output), String(output))),
  );
  choose(chosen);
  status.textContent = [
    summarise(reduction, plan),
    ...(isMiniature ? [`Drawn in miniature, as ${formatList(drawn)}.`] : []),
    ...(results.some(({ value }) => value === Infinity) ? [OVERFLOW] : []),
  ].join(' ');
  byId('explore-loop').textContent = plan.loop;
  byId('explore-loop-text').textContent = describeLoop(plan);
  byId('explore-plan').textContent = printPlan(plan);
  byId('explore-code').textContent = codeOf(reduction, keepDims);
}

function update(): void {
  const reduction = fields.read();
  byId('explore-output').classList.toggle('stale', !reduction);
  if (!reduction) return;
  keepDimsBox.disabled = findsIndex(reduction.op);
  show(reduction, keepDimsBox.checked && !keepDimsBox.disabled);
}

export async function startExplore(): Promise<void> {
  fields.write({ op: 'sum', shape: [2, 3, 4], axes: [1] });
  form.addEventListener('submit', (event) => event.preventDefault());
  if (!(await hasBackend)) {
    status.textContent = NO_BACKEND;
    return;
  }
  form.addEventListener('input', update);
  followed.addEventListener('input', () => choose(followed.value));
  diagram.addEventListener('click', ({ target }) => {
    const { output = '' } = (target as HTMLElement).dataset;
    choose(output === chosen ? '' : output);
  });
  diagram.addEventListener('pointerleave', () => follow(diagram, followed.value));
  diagram.addEventListener('pointerover', ({ target, pointerType }) => {
    if (pointerType === 'touch') return;
    follow(diagram, (target as HTMLElement).dataset.output ?? followed.value);
  });
  keepingPlace(update);
}
