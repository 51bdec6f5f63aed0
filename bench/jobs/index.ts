// The suites of jobs. Each is loaded only when it is raced, so that none needs what another does.
import type { Job } from '../harness/job.js';

/** What the command line tells a contender. */
export interface Settings {
  /** For the contender `threads`. */
  threads: number;
  /** Workloads to run in place of the list. */
  cases: string[];
  /** The same for networks. */
  networks: string[];
}

export const SUITES = {
  async workloads({ cases }: Settings) {
    const { jobs, spelledJob } = await import('./workloads.js');
    return cases.length > 0 ? cases.map(spelledJob) : jobs;
  },
  shapes: async () => (await import('./shapes.js')).jobs,
  kinds: async () => (await import('./kinds.js')).jobs,
  layers: async () => (await import('./sweep/index.js')).layers,
  kernels: async () => (await import('./sweep/index.js')).kernels,
  besideCpu: async () => (await import('./sweep/index.js')).besideCpu,
  growth: async () => (await import('./sweep/index.js')).growth,
  accuracy: async () => (await import('./accuracy.js')).jobs,
  zoo: async () => (await import('./zoo.js')).jobs,
  apps: async () => (await import('./apps.js')).jobs,
  frames: async () => (await import('./camera.js')).frames,
  pixels: async () => (await import('./camera.js')).pixels,
  rivals: async () => (await import('./rivals.js')).jobs,
  async networks({ networks }: Settings) {
    const { NETWORKS, networkJob } = await import('./networks.js');
    return (networks.length > 0 ? networks : NETWORKS).map(networkJob);
  },
  programs: async () => (await import('./programs.js')).programs,
  analyses: async () => (await import('./programs.js')).analyses,
  text: async () => (await import('./text.js')).jobs,
  training: async () => (await import('./training.js')).jobs,
  fit: async () => (await import('./fit.js')).jobs,
  statistics: async () => (await import('./stats.js')).statistics,
  pairs: async () => (await import('./pairs.js')).jobs,
  groups: async () => (await import('./stats.js')).groups,
  scaling: async () => (await import('./stats.js')).scaling,
  streams: async () => (await import('./stats.js')).streams,
  startup: async () => (await import('./startup.js')).jobs,
} satisfies Record<string, (settings: Settings) => Promise<readonly Job[]>>;

export type Suite = keyof typeof SUITES;
