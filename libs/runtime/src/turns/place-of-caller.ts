import { AgentMisuse } from '../agent/content.js';
import { currentOrigin } from './containment.js';
import { Place } from './place.js';
import type { RunPlaces } from './run-places.js';

/** A status update is harmless in the wrong place. An artifact or a step is lost or repeated by a re-run. */
export type Action = 'reported progress' | 'emitted' | 'began a step' | 'ended the turn';

const KEEP_CONTEXT =
  'If a queue or limiter runs this code, call ctx.step inside its job, or wrap the job in AsyncResource.bind from node:async_hooks';

/**
 * Where in its run the calling code is. Async context says so, unless a queue has started the code from the job before
 * it, which may be another step's or another turn's. The code is then taken to be as deep in steps as that job was.
 */
export function placeOfCaller(action: Action, { outside, open }: RunPlaces, resumable: boolean): Place {
  const origin = currentOrigin();
  const found = origin instanceof Place ? origin : undefined;
  const isOwn = found?.isInRunOf(outside) === true;
  if (found && isOwn && found.state !== 'returned') return found;
  if (found && !isOwn) found.isShared = true;

  const depth = found?.depth ?? (action === 'emitted' ? 1 : 0);
  const candidates = Array.from(open).filter((place) => place.depth === depth);
  if (candidates.length === 1 && candidates[0]) return candidates[0];
  const matters = resumable && (action === 'emitted' || action === 'began a step');
  if (!found?.step || !matters) return outside;
  if (isOwn) {
    const { name } = found.step.operation;
    throw new AgentMisuse(
      `Step "${name}" ${action} after it had returned: await that inside the step. ${KEEP_CONTEXT}`,
    );
  }
  if (candidates.length === 0) return outside;
  throw new AgentMisuse(`Code ${action} in another turn's async context, so its step is unknown. ${KEEP_CONTEXT}`);
}
