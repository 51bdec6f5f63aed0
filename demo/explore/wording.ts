// A plan from `explain`, in words and as code.
import type { Explanation } from 'lanefold';
import { formatCount, formatList, plural } from '../shared/format.js';
import { isCompound, type Reduction, spell } from '../shared/reduction.js';

export interface Caption {
  title: string;
  shape: number[];
  note: string;
}

const LOOPS: Record<Explanation['loop'], string> = {
  'long rows': 'Vectors run along each row, and their lanes are folded at its end.',
  'short rows': 'Four rows go at a time, one in each SIMD lane.',
  'wide columns': 'Each SIMD lane keeps a column, and the rows stream past.',
  'narrow columns': 'Several rows are read as one wide row, which is folded at the end.',
  none: 'There is nothing to read.',
};

export const OVERFLOW =
  'The product passes 3.4e38, the most that a float32 holds, so it overflows to Infinity.';

/** One for the input, and one for each step. */
export function captionsOf({ op, shape }: Reduction, { steps }: Explanation): Caption[] {
  const [transpose, toRows, reduce, toOutput] = steps;
  const order = transpose.permutation;
  return [
    { title: 'Input', shape, note: 'Marked by output' },
    {
      title: 'Transpose',
      shape: transpose.shape,
      note: order ? `Axes in order ${order.join(', ')}` : 'Not needed',
    },
    { title: 'Reshape', shape: toRows.shape, note: 'One row per output' },
    { title: 'Reduce', shape: reduce.shape, note: `Each row’s ${op}` },
    { title: 'Reshape', shape: toOutput.shape, note: 'The result' },
  ];
}

/** Says why columns count as wide or narrow, which depends on the number of rows too. */
function justifyWidth({ loop, merged, steps: [, toRows] }: Explanation): string {
  if (loop !== 'wide columns' && loop !== 'narrow columns') return '';
  const width = `A width of ${formatCount(merged.shape.at(-1) ?? 1)}`;
  const height = `with ${plural(toRows.shape[1], 'value')} to an output`;
  return loop === 'wide columns'
    ? ` ${width} counts as wide here: ${height}, joining rows would cost more than it saves.`
    : ` ${width} counts as narrow here: ${height}, there are enough rows for joining them to pay.`;
}

export function describeLoop(plan: Explanation): string {
  const { loop, merged, steps } = plan;
  const axes = `${merged.axes.length === 1 ? 'axis' : 'axes'} ${merged.axes.join(', ')}`;
  const view = `It sees ${formatList(merged.shape)} and reduces ${axes}`;
  const saving = steps[0].permutation ? ', with no transposed copy' : '';
  return `${merged.axes.length > 0 ? `${view}${saving}. ` : ''}${LOOPS[loop]}${justifyWidth(plan)}`;
}

export function summarise(
  { op }: Reduction,
  { steps: [, toRows], outputShape }: Explanation,
): string {
  const [outputs, each] = toRows.shape;
  const result = `${plural(outputs, 'output')} in shape ${formatList(outputShape)}`;
  return `${result}, each the ${op} of ${plural(each, 'value')}.`;
}

export function codeOf(reduction: Reduction, keepDims: boolean): string {
  const { op, shape } = reduction;
  return [
    "import * as tf from '@tensorflow/tfjs';",
    "import 'lanefold';",
    ...(isCompound(op) ? [`import { ${op} } from 'lanefold/ops';`] : []),
    '',
    "await tf.setBackend('lanefold');",
    `const x = tf.randomUniform(${formatList(shape)});`,
    `const y = ${spell(reduction, keepDims)};`,
  ].join('\n');
}

/** JSON with a line for each property and each step. */
export function printPlan(plan: Explanation): string {
  const inline = (value: unknown): string => JSON.stringify(value).replace(/[,:]/g, '$& ');
  const steps = `[\n${plan.steps.map((step) => `    ${inline(step)}`).join(',\n')}\n  ]`;
  const lines = Object.entries(plan).map(
    ([name, value]) => `  "${name}": ${name === 'steps' ? steps : inline(value)}`,
  );
  return `{\n${lines.join(',\n')}\n}`;
}
