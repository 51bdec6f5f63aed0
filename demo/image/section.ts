import { announce, byId, element, showProblem } from '../shared/dom.js';
import { formatTime, messageOf } from '../shared/format.js';
import { runJob } from '../worker/client.js';
import { formatSize, loadPicture, type Picture } from './load.js';
import { samplePicture } from './sample.js';
import { showFindings, showPicture } from './view.js';

const section = byId('image');
const input = byId<HTMLInputElement>('image-file');
const status = byId('image-status');
const reading = byId('image-reading');
const timing = byId('image-timing');

let current: AbortController | undefined;
let latestFile: File | undefined;

async function time(pixels: ImageData, isScaled: boolean, signal: AbortSignal): Promise<void> {
  const subject = isScaled ? `a copy scaled down to ${formatSize(pixels)}` : 'the whole picture';
  try {
    await runJob('timeImage', pixels, {
      name: 'the picture’s timing',
      signal,
      onDelay: (reason) => announce(timing, reason ?? 'Timing…'),
      onReport({ statistic, backend, milliseconds }) {
        byId(`${statistic}-${backend}`).textContent = formatTime(milliseconds);
      },
    });
    announce(timing, `Timed on ${subject}, as a float32 tensor.`);
  } catch (error) {
    if (!signal.aborted) announce(timing, `Timing failed: ${messageOf(error)}.`);
  }
}

async function analyse({ name, bitmap, copy, isTransparent }: Picture): Promise<void> {
  current?.abort();
  current = new AbortController();
  const { signal } = current;
  const size = formatSize(bitmap);
  const say = (text: string): void =>
    status.replaceChildren(element('bdi', {}, name), `, ${size}. ${text}`);
  showPicture(copy);
  byId('image-transparent').hidden = !isTransparent;
  announce(timing, '');
  try {
    const onDelay = (reason?: string): void => say(reason ?? 'Measuring…');
    await runJob('measureImage', bitmap, {
      name: 'the picture’s measurement',
      signal,
      onDelay,
      onReport: showFindings,
    });
    say('Measured.');
    await time(copy, formatSize(copy) !== size, signal);
  } catch (error) {
    if (!signal.aborted) say(`Failed: ${messageOf(error)}.`);
  }
}

async function take(file: File | undefined): Promise<void> {
  if (!file) return;
  latestFile = file;
  showProblem(input, '');
  reading.textContent = `Reading “${file.name}”…`;
  const picture = await loadPicture(file).catch(messageOf);
  if (file !== latestFile) return;
  reading.textContent = '';
  if (typeof picture === 'string') showProblem(input, `Cannot use “${file.name}”: ${picture}.`);
  else await analyse(picture);
}

/** The whole page takes drops, or a file that missed the target would replace the page. */
function acceptDrops(): void {
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      section.classList.toggle('dropping', type === 'dragover');
      if (type !== 'drop') return;
      reading.scrollIntoView({ block: 'nearest' });
      void take(event.dataTransfer.files[0]);
    });
  }
}

export function startImage(): void {
  input.addEventListener('change', () => {
    void take(input.files?.[0]);
    input.value = ''; // So that choosing the same file again is a change too.
  });
  acceptDrops();
  void samplePicture().then(analyse);
}
