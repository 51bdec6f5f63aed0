// The recipe for Human in docs/libraries.md, on one of face-api's pictures.
import { Human } from '@vladmandic/human';
import { attach } from 'lanefold/attach';

const off = { enabled: false };
const human = new Human({
  backend: 'lanefold',
  modelBasePath: '/node_modules/@vladmandic/human/models/',
  ...{ cacheSensitivity: 0, cacheModels: false, warmup: 'none', body: off, hand: off },
});
const { compileModels } = attach(human.tf);

const picture = new Image();
picture.src = '/node_modules/@vladmandic/face-api/demo/sample1.jpg';
await picture.decode();
async function detect() {
  const { face } = await human.detect(picture);
  return face.flatMap(({ boxRaw, embedding }) => [...boxRaw, ...embedding]);
}

const asWritten = await detect();
const models = compileModels(human.tf);
for (let i = 0; i < 2; i++) await detect();
const replayed = await detect();
const reasons = Object.values(human.models.models)
  .filter(Boolean)
  .map((model) => models.explain(model).reason ?? 'replayed');
globalThis.outcome = { backend: human.tf.getBackend(), asWritten, replayed, reasons };
