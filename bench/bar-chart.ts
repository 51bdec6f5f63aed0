// Speeds as an SVG: a band for each kind of job, a panel for each job, a bar for each contender.

export interface Bar {
  name: string;
  ours: boolean;
  /** Relative to the baseline; NaN if it did not run. */
  speed: number;
}

/** Its panels all have the same contenders. */
export interface Band {
  title: string;
  panels: { name: string; bars: readonly Bar[] }[];
}

const MARGIN = 12;
const LABEL_WIDTH = 130;
const PANEL_WIDTH = 185;
const VALUE_WIDTH = 45;
const ROW_HEIGHT = 19;
const TITLE_HEIGHT = 34;
/** A band has its title and its panels' names above the bars, and a gap below. */
const ROWS_ABOVE = 2;
const ROWS_BELOW = 0.7;

function text(x: number, top: number, content: string, attributes = ''): string {
  return `<text x="${x.toFixed(1)}" y="${(top + 11).toFixed(1)}" ${attributes}>${content}</text>`;
}

function drawBar({ ours, speed }: Bar, left: number, top: number, scale: number): string[] {
  if (Number.isNaN(speed)) return [text(left, top, 'no model in its format', 'fill="#777"')];
  const size = `width="${(speed * scale).toFixed(1)}" height="${ROW_HEIGHT - 5}"`;
  return [
    `<rect x="${left}" y="${top.toFixed(1)}" ${size} fill="${ours ? '#0072b2' : '#b4b4b4'}"/>`,
    text(left + speed * scale + 5, top, `${speed.toFixed(1)}×`),
  ];
}

function drawBand({ title, panels }: Band, top: number, scale: number): string[] {
  const topOf = (row: number) => top + (ROWS_ABOVE + row) * ROW_HEIGHT;
  return [
    text(MARGIN, top, title, 'font-weight="600"'),
    ...panels[0].bars.map(({ name }, row) =>
      text(LABEL_WIDTH - 10, topOf(row), name, 'text-anchor="end"'),
    ),
    ...panels.flatMap(({ name, bars }, column) => {
      const left = LABEL_WIDTH + column * PANEL_WIDTH;
      return [
        text(left, topOf(-1), name, 'fill="#555"'),
        ...bars.flatMap((bar, row) => drawBar(bar, left, topOf(row), scale)),
      ];
    }),
  ];
}

/** All bars have one scale. */
export function plotBars(title: string, bands: readonly Band[]): string {
  const bars = bands.flatMap(({ panels }) => panels.flatMap((panel) => panel.bars));
  const scale = (PANEL_WIDTH - VALUE_WIDTH) / Math.max(...bars.map(({ speed }) => speed || 0));
  const width = LABEL_WIDTH + Math.max(...bands.map(({ panels }) => panels.length)) * PANEL_WIDTH;
  const parts: string[] = [];
  let height = TITLE_HEIGHT + MARGIN;
  for (const band of bands) {
    parts.push(...drawBand(band, height, scale));
    height += Math.round((ROWS_ABOVE + band.panels[0].bars.length + ROWS_BELOW) * ROW_HEIGHT);
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12" fill="#222">`,
    `<title>${title}</title>`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(MARGIN, MARGIN, title, 'font-size="14"'),
    ...parts,
    '</svg>\n',
  ].join('\n');
}
