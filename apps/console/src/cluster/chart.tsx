import type { JSX } from 'preact';
import { formatNumber } from '../format.js';
import type { Sample } from './history.js';

const WIDTH = 240;
const HEIGHT = 56;
/** A page that has just opened has little history, and spreads it out. */
const MIN_SPAN_MS = 15_000;
/** A longer wait between samples, as in a tab that was hidden, is drawn as a gap. */
const MAX_STEP_MS = 5000;

interface ChartProps {
  readonly title: string;
  readonly samples: readonly Sample[];
  readonly field: Exclude<keyof Sample, 'at'>;
  readonly unit?: string;
}

export function Chart({ title, samples, field, unit = '' }: ChartProps): JSX.Element {
  const values = samples.flatMap((sample) => sample[field] ?? []);
  const peak = Math.max(0, ...values);
  const latest = samples.at(-1)?.[field];
  const lines = stretchesOf(samples, field, peak);
  return (
    <figure class="panel chart">
      <figcaption>
        <span class="muted">{title}</span>
        <strong>{latest === undefined ? '–' : formatNumber(latest) + unit}</strong>
        <small class="muted">{values.length > 0 ? `peak ${formatNumber(peak)}${unit}` : 'not measured'}</small>
      </figcaption>
      <svg viewBox={`0 -2 ${WIDTH} ${HEIGHT + 4}`} preserveAspectRatio="none" aria-hidden="true">
        {lines.map((points) => (
          <>
            <path class="area" d={`M${points.join('L')}V${HEIGHT}H${points[0]?.[0] ?? 0}z`} />
            <path class="line" d={`M${points.join('L')}h0`} />
          </>
        ))}
      </svg>
    </figure>
  );
}

function stretchesOf(samples: readonly Sample[], field: ChartProps['field'], peak: number): [number, number][][] {
  const end = samples.at(-1)?.at ?? 0;
  const span = Math.max(MIN_SPAN_MS, end - (samples[0]?.at ?? 0));
  const stretches: [number, number][][] = [];
  let previousAt = -Infinity;
  for (const { at, [field]: value } of samples) {
    if (value === undefined) continue;
    if (at - previousAt > MAX_STEP_MS) stretches.push([]);
    stretches.at(-1)?.push([WIDTH * (1 - (end - at) / span), HEIGHT * (1 - value / (peak || 1))]);
    previousAt = at;
  }
  return stretches;
}
