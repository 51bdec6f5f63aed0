import { messageOf } from '../shared/format.js';
import { measureImage } from './measure-image.js';
import type { Jobs, Preparation, Reply, Request } from './protocol.js';
import { race } from './race.js';
import { timeImage } from './time-image.js';

const JOBS: { [Kind in keyof Jobs]: Preparation<Kind> } = {
  race,
  train: async (input, report) => (await import('./train.js')).train(input, report),
  measureImage,
  timeImage,
};

const reply = (message: Reply<unknown>): void => postMessage(message);

const prepare = <Kind extends keyof Jobs>({ kind, input }: Request<Kind>) =>
  JOBS[kind](input, (report) => reply({ report }));

let work: () => Promise<void> | void;

addEventListener('message', async ({ data }: MessageEvent<Request | 'go'>) => {
  try {
    if (data === 'go') await work();
    else work = await prepare(data);
    reply({ finished: true });
  } catch (error) {
    reply({ failure: messageOf(error) });
  }
});
