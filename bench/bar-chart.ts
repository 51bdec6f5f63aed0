// Speeds as an SVG: one panel for each case, one bar for each contender.

export interface Bar {
  name: string;
  ours: boolean;
  /** Relative to the baseline; NaN if it did not run. */
  speed: number;
}

const LABEL_WIDTH = 150;
const PANEL_WIDTH = 180;
const VALUE_WIDTH = 50;
const ROW_HEIGHT = 21;
const HEADER_HEIGHT = 58;

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" ${attributes}>${content}</text>`;
}

/** Every panel has the same contenders, and the same scale. */
export function plotBars(title: string, panels: ReadonlyMap<string, readonly Bar[]>): string {
  const [contenders] = panels.values();
  const speeds = [...panels.values()].flat().map(({ speed }) => speed || 0);
  const scale = (PANEL_WIDTH - VALUE_WIDTH) / Math.max(...speeds);
  const width = LABEL_WIDTH + panels.size * PANEL_WIDTH;
  const height = HEADER_HEIGHT + contenders.length * ROW_HEIGHT + 10;
  const top = (row: number) => HEADER_HEIGHT + row * ROW_HEIGHT;

  const parts = contenders.map(({ name }, row) =>
    text(LABEL_WIDTH - 10, top(row) + 12, name, 'text-anchor="end"'),
  );
  for (const [column, [name, bars]] of [...panels].entries()) {
    const left = LABEL_WIDTH + column * PANEL_WIDTH;
    parts.push(text(left, HEADER_HEIGHT - 10, name, 'font-weight="600"'));
    for (const [row, { ours, speed }] of bars.entries()) {
      if (Number.isNaN(speed)) {
        parts.push(text(left, top(row) + 12, 'no model in its format', 'fill="#777"'));
        continue;
      }
      const size = `width="${(speed * scale).toFixed(1)}" height="${ROW_HEIGHT - 5}"`;
      parts.push(
        `<rect x="${left}" y="${top(row)}" ${size} fill="${ours ? '#0072b2' : '#b4b4b4'}"/>`,
      );
      parts.push(text(left + speed * scale + 5, top(row) + 12, `${speed.toFixed(1)}×`));
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12" fill="#222">`,
    `<title>${title}</title>`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(12, 22, title, 'font-size="14"'),
    ...parts,
    '</svg>\n',
  ].join('\n');
}
